" `:make build` and `:make test`, with mistakes and the places of failures in the quickfix list.

if exists('current_compiler')
  finish
endif
let current_compiler = 'recipe'

execute 'CompilerSet makeprg=' . escape(shellescape(recipe#program()), ' \|"')
CompilerSet errorformat=%Dninja:\ Entering\ directory\ `%f',
      \%\\s%\\sat:%\\s%\\+%f:%l:\ %m,
      \%f:%l:%c:\ %trror:\ %m,%f:%l:%c:\ fatal\ %trror:\ %m,%f:%l:%c:\ %tarning:\ %m,
      \%f(%l):\ %trror:\ %m,%f(%l):\ %tarning%.%#:\ %m
