" The language server, for ALE.

call ale#linter#Define('recipe', {
      \ 'name': 'recipe',
      \ 'lsp': 'stdio',
      \ 'executable': {_ -> recipe#program()},
      \ 'command': '%e lsp',
      \ 'project_root': {buffer -> expand('#' . buffer . ':p:h')},
      \})
