autocmd BufRead,BufNewFile *.atg set filetype=atg
