-- The language server, for `vim.lsp.enable("recipe")`.
return {
  cmd = { vim.fn["recipe#program"](), "lsp" },
  filetypes = { "recipe" },
  root_markers = { ".git", "build.recipe" },
  commands = {
    ["recipe.runTests"] = function(command)
      vim.fn["recipe#run_tests"](command.arguments[1])
    end,
    ["recipe.debugTest"] = function(command)
      local request = command.arguments[1]
      local function start(name)
        if name then
          vim.fn["recipe#debug_test"](request, name)
        end
      end
      if #request.tests == 1 then
        start(request.tests[1])
      else
        vim.ui.select(request.tests, { prompt = "The test to debug" }, start)
      end
    end,
  },
  on_attach = function(_, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
    if vim.lsp.codelens.enable then
      vim.lsp.codelens.enable(true, { bufnr = buffer })
    end
  end,
}
