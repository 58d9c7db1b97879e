autocmd BufNewFile,BufRead *.recipe setlocal filetype=recipe
