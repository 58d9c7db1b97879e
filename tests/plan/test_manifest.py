"""What the cells of a matrix share must not change what the manifest says of each."""

from recipe_build.state import manifest
from support import MAIN


def test_shared_cells_equal_separate_ones_and_can_be_read_by_name(project):
    project.write("main.c", MAIN)
    text = """
        let words = ['a"b', "é\\n", '},{"name":']
        for size in [1, 2, 3] {
          executable "e{size}" {
            sources = ["main.c"]
            skip = size == 3 ? "too big" : none
            for n in range(3) {
              test "t{size}_{n}" { args = [words[n]], env = { N = n }, labels = words UNSHARED }
            }
          }
        }
    """
    path = str(project.build / "tests.json")
    loaded = []
    for ending in ["if true {}", ""]:  # A block with more than assignments is never shared.
        project.recipe(text.replace("UNSHARED", ending))
        project.run("generate")
        loaded.append(manifest.load(path).tests)
    assert loaded[0] == loaded[1]
    assert loaded[1][5].command == [str(project.build / "bin/e2"), '},{"name":']
    assert manifest.load(path, lambda name: name.startswith("t2")).tests == loaded[1][3:6]
    assert manifest.load(path, lambda name: False).tests == loaded[1]
