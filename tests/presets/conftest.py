import pytest


@pytest.fixture
def sized(project):
    """Four presets, and a test that fails only with size=large and mode=fast."""
    project.recipe("""
        option size { default = "small" }
        option fast { default = false }
        for size_ in ["small", "large"], mode in ["safe", "fast"] {
          preset "{size_}-{mode}" {
            options = { size = size_, fast = mode == "fast" }
            env = { TEAM = mode }
          }
        }
        executable app {
          sources = ["main.c"]
          defines = ["BAD={size == 'large' and fast ? 1 : 0}"]
          test first { args = [size] }
          test second { after = ["first"], args = [profile] }
          test rare { by_default = false, args = ["rare"] }
        }
    """)
    project.write(
        "main.c",
        """
        #include <stdio.h>
        #include <stdlib.h>
        int main(int n, char** words) { printf("%s %s\\n", words[1], getenv("TEAM")); return BAD; }
        """,
    )
    return project
