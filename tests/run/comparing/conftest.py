import pytest


@pytest.fixture
def scripted(project):
    """Writes a recipe in which `sh` runs scripts, and `$SRC` is the project's folder."""

    def write(text):
        project.recipe(f'program sh\ndefaults test {{ run = [sh, "-c"] }}\n{text}')
        project.env = {"SRC": str(project.root), "COLUMNS": "100"}
        return project

    return write
