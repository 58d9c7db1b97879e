import pytest


@pytest.fixture
def site_file(tmp_path):
    """The site's settings, for a run that has RECIPE_SITE name it."""
    path = tmp_path / "site.toml"
    path.write_text("")
    return path


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")
