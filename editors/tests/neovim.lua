-- Edits a pipeline in Neovim, set up as docs/editors.md says. Run with `nvim --clean --headless -l`, with `atg` on the PATH.
local here = vim.fs.dirname(vim.fs.abspath(arg[0]))
vim.opt.runtimepath:append(vim.fs.dirname(here) .. "/vim")
vim.cmd("filetype off | filetype plugin on | syntax on")
vim.lsp.enable("atg")

local folder = vim.fn.tempname() .. " größe"
vim.fn.mkdir(folder)
vim.fn.writefile({ "/// Twice the value.", "fn double(x) { return 2 * x }" }, folder .. "/helpers.atg")
vim.fn.writefile({ "t,force,angle", "0,1,2", "0.1,2,3" }, folder .. "/run.csv")
vim.fn.writefile({
  'use "helpers.atg"',
  'let log = read("run.csv")',
  'report größe = ["😀", double(lgo.rows)]',
}, folder .. "/main.atg")
vim.cmd.edit(vim.fn.fnameescape(folder .. "/main.atg"))
local buffer = vim.api.nvim_get_current_buf()

local function eventually(what, holds)
  assert(vim.wait(30000, holds, 10), what .. ": " .. vim.inspect(vim.diagnostic.get(buffer)))
end

local function move_to(word)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search("\\V" .. word) > 0, word)
end

local function ask(method)
  local client = vim.lsp.get_clients({ bufnr = buffer })[1]
  local answer = client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 30000, buffer)
  return assert(answer.result, method)
end

eventually("a misspelt name is marked", function()
  return #vim.diagnostic.get(buffer) == 1
end)
local mark = vim.diagnostic.get(buffer)[1]
assert(vim.api.nvim_buf_get_text(buffer, mark.lnum, mark.col, mark.end_lnum, mark.end_col, {})[1] == "lgo")
assert(mark.message:find("`log`"), mark.message)
vim.cmd("%s/lgo/log/")
eventually("the mark goes without a save", function()
  return #vim.diagnostic.get(buffer) == 0
end)

move_to("double(")
assert(ask("textDocument/hover").contents.value:find("Twice the value"))
move_to("rows")
local labels = vim.tbl_map(function(item)
  return item.label
end, ask("textDocument/completion"))
assert(vim.list_contains(labels, "angle") and vim.list_contains(labels, "rows"), vim.inspect(labels))

vim.bo.modified = false
move_to("double(")
vim.lsp.buf.definition()
eventually("the definition opens", function()
  return vim.fn.expand("%:t") == "helpers.atg"
end)
assert(vim.deep_equal(vim.api.nvim_win_get_cursor(0), { 2, 3 }))

for _, case in ipairs(vim.json.decode(table.concat(vim.fn.readfile(here .. "/highlighting.json")))) do
  vim.api.nvim_buf_set_lines(0, 0, -1, true, { case.line })
  -- Vim goes on from the column that it was last asked about, unless an earlier one makes it start again.
  vim.fn.synID(1, 1, 1)
  local first, last = case.line:find(case.word, 1, true)
  for column = first, last do
    local group = vim.fn.synIDattr(vim.fn.synID(1, column, 1), "name")
    assert(group == case.vim, ("%s in %s is %s, not %s"):format(case.word, case.line, group, case.vim))
  end
end

local client = vim.lsp.get_clients()[1]
client:stop()
eventually("the server exits when asked", function()
  return #vim.lsp.get_clients() == 0
end)
print("Neovim shows diagnostics, hover, completion, definitions and highlighting\n")
