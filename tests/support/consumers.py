"""Installing a project, and building its users with CMake and pkg-config."""

import os
import shlex
import shutil
import subprocess

from support import tool
from support.cmake import OLD_CMAKE


def run(*command, env=None, status=0):
    path = f"{os.path.dirname(tool('ninja'))}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path} | {key: str(value) for key, value in (env or {}).items()}
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return " ".join((done.stdout + done.stderr).split())


def install_and_move(project, *arguments, env=None):
    """Install, then delete the project with its build folder and move the prefix."""
    first = project.root.with_name("first")
    project.run("install", "--prefix", first, *arguments, env=env)
    shutil.rmtree(project.root)
    return first.rename(project.root.with_name(f"{project.root.name} moved"))


def configure(user, prefix, text, *settings, cmake=OLD_CMAKE, languages="CXX", status=0):
    header = f"cmake_minimum_required(VERSION 3.18)\nproject(user {languages})\n"
    user.write("CMakeLists.txt", header + text)
    where = ["-S", user.root, "-B", user.root / "cmake", f"-DCMAKE_PREFIX_PATH={prefix}"]
    return run(cmake, "-GNinja", *where, *settings, status=status)


def with_cmake(user, prefix, find, target, sources, **keywords):
    files = " ".join(f'"{source}"' for source in sources)
    text = f"{find}\nadd_executable(app {files})\ntarget_link_libraries(app {target})\n"
    configure(user, prefix, text, **keywords)
    return run(tool("ninja"), "-vC", user.root / "cmake") + " " + run(user.root / "cmake/app")


def with_pkg_config(user, prefix, name, compiler, sources, *options):
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig:{prefix}/lib64/pkgconfig"}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", *options, name, env=env))
    run(compiler, *sources, "-o", user.root / "app", *flags)
    return run(user.root / "app")
