"""The Vim, Neovim and Emacs files, in the real editors and with the real server."""

import json
import re
from pathlib import Path

import pytest

from support import REPOSITORY, tool

GRAMMARS = REPOSITORY / "grammars"
SAMPLE = Path(__file__).with_name("sample.recipe").read_text()
CONTINUED = 'let a = [\n  "[",  # (\n]\nlet b = a\n  + a\nif a {\n  f()\n} else {\n  g()\n}\n'
MATRIX = """
    for word in ["a", "b"] {
      test "echo_{word}" { run = [path("/bin/echo"), word] }
    }
    test other { run = [path("/bin/false")] }
"""


def vim(editor, project, script, setup=""):
    """Run a script on build.recipe, and return the value that it leaves in `g:answer`."""
    path = project.write(
        "../script.vim",
        f"""
        set runtimepath^={GRAMMARS}/vim
        {setup}
        filetype plugin indent on
        syntax on
        function! Await(condition)
          for _ in range(1200)
            if eval(a:condition) | return | endif
            sleep 100m
          endfor
          cquit
        endfunction
        edit build.recipe
        {script}
        call writefile([json_encode(g:answer)], '{project.root}/answer.json')
        """,
    )
    project.launch(tool(editor), "-Nu", "NONE", "-i", "NONE", "-nesV1", "-S", path, "+qa!")
    return json.loads((project.root / "answer.json").read_text())


def without_indents(text):
    before, raw, after = text.split("'''")
    return "'''".join([re.sub(r"(?m)^ +", "", before), raw, re.sub(r"(?m)^ +", "", after)])


@pytest.mark.parametrize("editor", ["vim", "nvim"])
def test_vim_indents_as_the_formatter_does(editor, project):
    project.write("build.recipe", without_indents(SAMPLE + CONTINUED))
    lines = vim(editor, project, "normal gg=G\nlet g:answer = getline(1, '$')")
    assert lines == (SAMPLE + CONTINUED).splitlines()


@pytest.mark.parametrize("editor", ["vim", "nvim"])
def test_make_fills_the_quickfix_list(editor, project):
    project.recipe('library a { sources = ["src/a.c"] }')
    source = project.write("src/a.c", "int x;\nint y = missing;\n")
    script = """
        silent make! build
        let found = filter(getqflist(), 'v:val.valid')
        let g:answer = map(found, {_, it -> [fnamemodify(bufname(it.bufnr), ':p'), it.lnum]})
    """
    assert vim(editor, project, script) == [[str(source), 2]]


def test_neovim_starts_the_server_and_runs_a_code_lens(project):
    project.recipe(MATRIX)
    script = """
        call Await('luaeval("#vim.lsp.codelens.get({ bufnr = 0 })")')
        call cursor(2, 1)
        lua vim.ui.select = function(items, _, choose) choose(items[1], 1) end
        lua vim.lsp.codelens.run()
        call Await('join(getline(1, "$"), "") =~ "failed"')
        let g:answer = join(getline(1, '$'), '')
    """
    assert "2 passed, 0 failed" in vim("nvim", project, script, "lua vim.lsp.enable('recipe')")


CRASH = """
    executable a {
      sources = ["my src/a.c"]
      for n in [1, 2] { test "t{n}" { args = [n] } }
    }
"""


def with_a_crash(project):
    project.recipe(CRASH)
    source = project.write("my src/a.c", "int main(void) {\n  return *(volatile int *)8;\n}\n")
    project.run("build", "--profile", "debug")
    return source


@pytest.mark.parametrize("editor", ["vim", "nvim"])
def test_a_failures_place_is_in_the_quickfix_list(editor, project):
    source = with_a_crash(project)
    request = {"cwd": str(project.root), "arguments": ["test", "--filter", "t1"]}
    script = f"""
        let Place = {{_, it -> [fnamemodify(bufname(it.bufnr), ':p'), it.lnum, it.text]}}
        let Places = {{-> map(filter(getqflist(), 'v:val.valid'), g:Place)}}
        silent make! test --filter t1
        let g:answer = Places()
        call setqflist([])
        cd /
        call recipe#run_tests({json.dumps(request)})
        call Await('len(getqflist())')
        let g:answer += Places()
    """
    assert vim(editor, project, script) == [[str(source), 2, "it crashed"]] * 2


def test_neovims_debug_lens_opens_gdb_on_the_chosen_test(project):
    with_a_crash(project)
    project.write("../.gdbearlyinit", "set startup-quietly on\n")  # The window is small.
    project.write("../.gdbinit", "set pagination off\n")
    script = """
        call Await('luaeval("#vim.lsp.codelens.get({ bufnr = 0 })")')
        call cursor(4, 1)
        lua vim.ui.select = function(items, _, choose) choose(items[2], 2) end
        lua vim.lsp.codelens.run()
        call Await('join(getline(1, "$"), "") =~ "(gdb)"')
        call chansend(&channel, "run\\n")
        call Await('join(getline(1, "$"), "") =~ "a.c:2"')
        let g:answer = join(getline(1, '$'), '')
        call chansend(&channel, "kill\\ny\\nquit\\n")
        call jobwait([&channel], 60000)
    """
    screen = vim("nvim", project, script, "lua vim.lsp.enable('recipe')")
    assert "bin/a 2" in screen and "SIGSEGV" in screen


def test_vim_runs_the_lenses_command_without_a_shell(project):
    project.recipe(MATRIX)
    request = {"cwd": str(project.root), "arguments": ["test", "--filter", "^echo_(a|b)$"]}
    script = f"""
        cd /
        call recipe#run_tests({json.dumps(request)})
        call Await('term_getstatus("") == "finished"')
        call term_wait('')
        let g:answer = join(getline(1, '$'), '')
    """
    assert "2 passed, 0 failed" in vim("vim", project, script)


def test_vim_shows_the_servers_diagnostics_through_ale(project):
    project.recipe("library a { sorces = [] }")
    script = """
        ALELint
        call Await('len(ale#engine#GetLoclist(bufnr()))')
        let g:answer = ale#engine#GetLoclist(bufnr())[0]
    """
    setup = "set runtimepath+=/usr/share/vim-ale\nruntime plugin/ale.vim"
    problem = vim("vim", project, script, setup)
    assert (problem["lnum"], problem["col"], "sorces" in problem["text"]) == (2, 13, True)


def emacs(project, form):
    mode = GRAMMARS / "emacs/recipe-mode.el"
    return project.launch(
        tool("emacs"), "-Q", "--batch", "-l", mode, "build.recipe", "--eval", form
    )


def test_emacs_indents_as_the_formatter_does(project):
    project.write("build.recipe", without_indents(SAMPLE + CONTINUED))
    form = "(progn (indent-region (point-min) (point-max)) (princ (buffer-string)))"
    assert emacs(project, form) == SAMPLE + CONTINUED


def test_emacs_highlights(project):
    project.write("build.recipe", SAMPLE)
    faces = {"isn't": "comment", "executable": "keyword", "solver": "type", "glob": "builtin"}
    faces |= {"# \\'": "string", "#include": "string", "int f": "string", "link": "variable-name"}
    places = " ".join(str(SAMPLE.index(text) + 1) for text in faces)
    form = (
        f"(progn (font-lock-ensure) (dolist (at '({places})) (print (get-text-property at 'face))))"
    )
    assert emacs(project, form).split() == [f"font-lock-{face}-face" for face in faces.values()]
