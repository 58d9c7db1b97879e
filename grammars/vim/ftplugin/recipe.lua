-- Neovim highlights with tree-sitter if the parser is installed, and else with syntax/recipe.vim.
pcall(vim.treesitter.start)
