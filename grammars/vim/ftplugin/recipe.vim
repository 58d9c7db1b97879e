" Comments, indent width and :make for recipes.

if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

setlocal comments=:# commentstring=#\ %s formatoptions-=t formatoptions+=croq
setlocal expandtab shiftwidth=2 softtabstop=2 suffixesadd=.recipe,/build.recipe
compiler recipe

let b:undo_ftplugin = 'setlocal comments< commentstring< formatoptions< expandtab< shiftwidth<'
      \ . ' softtabstop< suffixesadd< makeprg< errorformat<'
