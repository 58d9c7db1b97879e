" What the Vim and Neovim files share.

function! recipe#program() abort
  return get(g:, 'recipe_program', 'recipe')
endfunction

" The command `recipe.runTests` of a code lens. The places of failures go to the quickfix list.
function! recipe#run_tests(request) abort
  let output = []
  let Done = {... -> s:list_failures(join(output, ''), a:request.cwd)}
  call s:in_terminal(a:request.arguments, a:request.cwd, has('nvim')
        \ ? {'on_stdout': {_, lines -> add(output, join(lines, "\n"))}, 'on_exit': Done}
        \ : {'callback': {_, text -> add(output, text)}, 'close_cb': Done})
endfunction

" The command `recipe.debugTest`, for one of its tests.
function! recipe#debug_test(request, name) abort
  call s:in_terminal(a:request.arguments + ['--', a:name], a:request.cwd, {})
  if has('nvim')
    startinsert
  endif
endfunction

function! recipe#choose_and_debug(request) abort
  let tests = a:request.tests
  let menu = map(copy(tests), {index, name -> (index + 1) . '. ' . name})
  let number = len(tests) == 1 ? 1 : inputlist(['The test to debug:'] + menu)
  if number >= 1 && number <= len(tests)
    call recipe#debug_test(a:request, tests[number - 1])
  endif
endfunction

" No shell is involved.
function! s:in_terminal(arguments, cwd, options) abort
  let [command, options] = [[recipe#program()] + a:arguments, extend({'cwd': a:cwd}, a:options)]
  if has('nvim')
    botright new
    call jobstart(command, extend(options, {'term': v:true}))
  else
    botright call term_start(command, options)
  endif
endfunction

function! s:list_failures(output, cwd) abort
  let items = []
  for line in split(substitute(a:output, '\e\[[0-9;?]*\a', '', 'g'), '[\r\n]')
    let found = matchlist(line, '\v^  at: +(.{-1,}):(\d+): (.*)')
    if !empty(found)
      let file = found[1][0] ==# '/' ? found[1] : a:cwd . '/' . found[1]
      call add(items, {'filename': file, 'lnum': found[2], 'text': found[3], 'type': 'E'})
    endif
  endfor
  call setqflist([], ' ', {'title': 'recipe test', 'items': items})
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
