-- Read by Neovim 0.11 and later on `vim.lsp.enable("atg")`.
return {
  cmd = { "atg", "lsp" },
  filetypes = { "atg" },
  root_markers = { ".git" },
}
