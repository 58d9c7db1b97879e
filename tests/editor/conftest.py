import sys

import pytest
from editor.client import Client

RECIPE = [sys.executable, "-m", "recipe_build"]


@pytest.fixture(scope="session")
def servers():
    """One server for each encoding, since a start takes a second."""
    started = {}

    def server(encoding):
        return started.get(encoding) or started.setdefault(encoding, Client(RECIPE, encoding))

    yield server
    assert [client.stop() for client in started.values()] == [0] * len(started)


@pytest.fixture
def client(servers, request):
    client = servers(getattr(request, "param", "utf-16"))
    yield client
    for uri in list(client.texts):
        client.close(uri)


@pytest.fixture
def edit(client, project):
    """Open a file with unsaved text, and give its path."""

    def open_file(text, name="build.recipe"):
        path = project.root / name
        client.show(path, text)
        return path

    return open_file
