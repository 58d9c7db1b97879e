" Register the language server and its code lenses' commands with vim-lsp, if that is installed.

function! s:register() abort
  call lsp#register_server({
        \ 'name': 'recipe', 'cmd': {_ -> [recipe#program(), 'lsp']}, 'allowlist': ['recipe']})
  call lsp#register_command('recipe.runTests',
        \ {context -> recipe#run_tests(context.command.arguments[0])})
  call lsp#register_command('recipe.debugTest',
        \ {context -> recipe#choose_and_debug(context.command.arguments[0])})
endfunction

augroup recipe_lsp
  autocmd!
  autocmd User lsp_setup call s:register()
augroup END
