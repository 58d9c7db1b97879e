"""What an idle build does without."""

import subprocess
import sys


def test_an_idle_build_and_a_listing_load_no_slow_module(project):
    project.recipe("program sh\ntest listed { run = [sh] }")
    project.run("build")
    code = """if True:
        import sys
        before = {*sys.modules}
        from recipe_build.cli.main import main
        main(["build", "-C", ".", "-j", "2"])
        main(["test", "--list", "--filter", "list"])
        print(*sys.modules.keys() - before)
    """
    said = subprocess.check_output([sys.executable, "-c", code], cwd=project.root, text=True)
    assert "no work to do" in said and "listed" in said
    assert not {"attr", "hashlib", "subprocess", "lark", "networkx", "rich"} & {*said.split()}
