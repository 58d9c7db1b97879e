" What the Vim and Neovim files share.

function! recipe#program() abort
  return get(g:, 'recipe_program', 'recipe')
endfunction

" The code lens's command, `recipe.runTests`. No shell is involved.
function! recipe#run_tests(request) abort
  let command = [recipe#program()] + a:request.arguments
  if has('nvim')
    botright new
    call jobstart(command, {'cwd': a:request.cwd, 'term': v:true})
  else
    botright call term_start(command, {'cwd': a:request.cwd})
  endif
endfunction

" One step in from the previous line if that opens a bracket, and one out at a closing bracket.
function! recipe#indent(line) abort
  let quotes = count(join(getline(1, a:line - 1)), "'''")
  if quotes % 2
    " Inside a raw string, the indent is part of the value.
    return -1
  endif
  let previous = prevnonblank(a:line - 1)
  let steps = s:code(previous) =~# '[[({]\s*$'
  let steps -= s:code(a:line) =~# '^\s*[])}]'
  let steps += (s:code(a:line) =~# s:continues) - (s:code(previous) =~# s:continues)
  return previous ? indent(previous) + steps * shiftwidth() : 0
endfunction

let s:continues = '\v^\s*([+*/%?:]|(and|or)>)'

" A line with its strings emptied and without its comment.
function! s:code(line) abort
  let text = substitute(getline(a:line), '\v"([^"\\]|\\.)*"|''[^'']*''|#.*', '\=submatch(0)[0]', 'g')
  return substitute(text, '#$', '', '')
endfunction
