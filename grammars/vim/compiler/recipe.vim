" `:make build` and `:make test`, with mistakes in recipes and sources in the quickfix list.

if exists('current_compiler')
  finish
endif
let current_compiler = 'recipe'

execute 'CompilerSet makeprg=' . escape(shellescape(recipe#program()), ' \|"')
CompilerSet errorformat=%Dninja:\ Entering\ directory\ `%f',
      \%f:%l:%c:\ %trror:\ %m,%f:%l:%c:\ fatal\ %trror:\ %m,%f:%l:%c:\ %tarning:\ %m,
      \%f(%l):\ %trror:\ %m,%f(%l):\ %tarning%.%#:\ %m
