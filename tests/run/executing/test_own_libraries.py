"""A test or a command loads the library that was just built, and not an installed copy."""

import subprocess

import pytest

from support import Project


@pytest.mark.parametrize("folder", ["plain", "a:b"])
def test_an_older_copy_on_the_library_path_is_not_loaded(tmp_path, folder):
    project, old = Project(tmp_path / folder), tmp_path / "old"
    old.mkdir()
    source = project.write("v.c", "int v(void) { return 9; }")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", old / "libv.so"], check=True)
    project.write("v.c", "int v(void) { return 0; }")
    project.write("main.c", "int v(void); int main(void) { return v(); }")
    project.recipe(f"""
        library v {{ linkage = "shared", sources = ["v.c"] }}
        executable app {{
          sources = ["main.c"], uses = [v]
          test inherited
          test declared {{ env = {{ LD_LIBRARY_PATH = "{old}" }} }}
          link_flags = ["-Wl,-rpath,{old}"]
        }}
        command first {{ run = [app], outputs = ["out"], capture = true }}
        command second {{
          run = [app], outputs = ["out"], capture = true, env = {{ LD_LIBRARY_PATH = "{old}" }}
        }}
    """)
    project.run("build", "first", "second", env={"LD_LIBRARY_PATH": str(old)})
    assert len(project.results(env={"LD_LIBRARY_PATH": str(old)}, status=0)) == 2
    assert project.output_of("app") == ""
