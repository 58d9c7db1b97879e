" Indent recipes as `recipe fmt` does.

if exists('b:did_indent')
  finish
endif
let b:did_indent = 1

setlocal indentexpr=recipe#indent(v:lnum) indentkeys=0},0],0),!^F,o,O
let b:undo_indent = 'setlocal indentexpr< indentkeys<'
