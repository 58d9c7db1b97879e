"""Archives and repositories, from local files and a server on the loopback address."""

import hashlib
import http.server
import io
import os
import subprocess
import tarfile
import threading
import zipfile

import pytest

from support import needs

FILES = {
    "dep-1/build.recipe": 'project dep\nlibrary dep { sources = ["dep.c"] }\n',
    "dep-1/dep.c": "int dep(void) { return 0; }\n",
}


def tarred(files, links=()):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            tar.addfile(link)
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def pinned(url, data):
    return f'url = "{url}", sha256 = "{hashlib.sha256(data).hexdigest()}"'


def use(project, attributes):
    project.write("main.c", "int dep(void);\nint main(void) { return dep(); }\n")
    project.recipe(f"""
        package dep {{ {attributes} }}
        executable app {{ sources = ["main.c"], uses = [dep] }}
        test app {{ run = [app] }}
        job all {{ script = ["recipe test"] }}
    """)


@pytest.fixture
def sources(project, tmp_path):
    project.env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "no_proxy": "*"}
    return tmp_path / "cache/recipe/sources"


@pytest.fixture
def server():
    needs("curl")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(server.data)))
            self.end_headers()
            self.wfile.write(server.data[: server.cut])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.data, server.cut, server.asked = tarred(FILES), None, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_after_a_fetch_nothing_is_downloaded(project, sources, server):
    use(project, pinned(f"{server.url}/dep.tgz", server.data))
    for command in (["check"], ["fmt"], ["ci", "gitlab"], ["fetch", "-D", "dep=installed"]):
        project.run(*command)
    assert not server.asked
    project.run("fetch")
    project.run("test")
    assert server.asked == ["/dep.tgz"]


def test_a_cut_off_download_leaves_nothing_and_two_at_once_leave_one(project, sources, server):
    use(project, pinned(f"{server.url}/dep.tgz", server.data))
    server.cut = 50
    assert "could not download `dep`" in project.run("build", status=2).stderr
    assert not os.listdir(sources)
    server.cut, env = None, os.environ | project.env
    both = [subprocess.Popen(project.command("fetch"), cwd=project.root, env=env) for _ in "ab"]
    assert [each.wait() for each in both] == [0, 0]
    assert len(os.listdir(sources)) == 1


def test_the_proxy_is_used(project, sources, server):
    use(project, pinned(url := f"{server.url}/dep.tgz", server.data))
    project.run("fetch", env={"http_proxy": server.url, "no_proxy": "", "NO_PROXY": ""})
    assert server.asked == [url]  # Only a proxy is sent the whole address.


def test_a_wrong_hash_shows_both(project, sources):
    (project.root / "dep.zip").write_bytes(data := zipped(FILES))
    use(project, pinned("dep.zip", b"other"))
    said = project.run("build", status=2).stderr
    assert all(hashlib.sha256(each).hexdigest() in said for each in (data, b"other"))
    assert not os.listdir(sources)
    use(project, pinned("dep.zip", data))
    project.run("test")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (tarred(FILES | {"../../escaped": ""}), "leads outside"),
        (zipped(FILES | {"../../escaped": ""}), "leads outside"),
        (tarred(FILES, [("dep-1/up", "../../..")]), "leads outside"),
        (tarred({"up/escaped": ""}, [("up", "../..")]), "File exists"),
        (b"<html>", "not a whole tar or zip archive"),
    ],
    ids=["tar", "zip", "link", "through a link", "no archive"],
)
def test_a_bad_archive_leaves_nothing(project, sources, data, message):
    (project.root / "archive").write_bytes(data)
    use(project, pinned("archive", data))
    assert message in project.run("fetch", status=2).stderr
    assert not os.listdir(sources)


def test_a_commit_is_built_and_its_own_downloads_are_fetched(project, sources):
    (archive := project.root / "dep.tgz").write_bytes(data := tarred(FILES))
    text = f"project mid\npackage inner {{ {pinned(archive, data)}, components = ['dep'] }}\n"
    project.write("repository/build.recipe", text + "library dep { public { uses = [inner] } }\n")
    git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "-m", "first"]):
        project.launch(*git, *command)
    commit = project.launch(*git, "rev-parse", "HEAD").strip()
    project.write("repository/build.recipe", "broken")
    project.launch(*git, "commit", "-am", "second")
    use(project, f'git = "repository", commit = "{"1" * 40}"')
    project.run("fetch", status=2)
    assert not os.listdir(sources)
    use(project, f'git = "repository", commit = "{commit}"')
    project.run("fetch")
    archive.unlink()
    (project.root / "repository").rename(project.root / "gone")
    project.run("test")
