-- Edit a recipe through Neovim's own client, and report what it showed.
local file, report, python = unpack(arg)
local PATIENCE = 120000

local function wait(what, condition)
  assert(vim.wait(PATIENCE, condition, 20), "waited in vain for " .. what)
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

vim.cmd.edit(vim.fn.fnameescape(file))
local buffer = vim.api.nvim_get_current_buf()
local id = vim.lsp.start({ name = "recipe", cmd = { python, "-m", "recipe_build", "lsp" } })
local client = vim.lsp.get_client_by_id(id)
local seen = {}

wait("a diagnostic", function() return #vim.diagnostic.get(buffer) == 1 end)
local found = vim.diagnostic.get(buffer)[1]
seen.marked = vim.api.nvim_buf_get_text(buffer, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ apply = true })
wait("the fix", function() return #vim.diagnostic.get(buffer) == 0 end)

vim.lsp.inlay_hint.enable(true)
wait("a hint", function() return #vim.lsp.inlay_hint.get({ bufnr = buffer }) == 1 end)
seen.hint = vim.lsp.inlay_hint.get({ bufnr = buffer })[1].inlay_hint.label

vim.api.nvim_win_set_cursor(0, { 2, 14 })
local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
seen.hover = client:request_sync("textDocument/hover", place, PATIENCE).result.contents.value

vim.fn.search("größe")
vim.lsp.buf.rename("size")
wait("the rename", function() return text_of(buffer):find("size") ~= nil end)
seen.sub = text_of(buffer)
seen.root = text_of(vim.fn.bufnr(vim.fs.dirname(vim.fs.dirname(file)) .. "/build.recipe"))

client:stop()
wait("the server's end", function() return vim.lsp.get_client_by_id(id) == nil end)
vim.fn.writefile({ vim.json.encode(seen) }, report)
