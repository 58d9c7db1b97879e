"""A CMake project in a temporary folder."""

import re
import subprocess
import textwrap

from support import Project, needs, tool

OLD_CMAKE = "/usr/bin/cmake"  # Debian's; the one among the Python packages is the newest.


class CMakeProject(Project):
    def __init__(self, root, cmake=OLD_CMAKE):
        needs("Debian's CMake")
        super().__init__(root)
        self.cmake = cmake
        self.cmake_build = self.root / "cmake-build"

    def configure(self, text, *arguments, languages="C", generator="Ninja"):
        header = "cmake_minimum_required(VERSION 3.22)\n"
        header += f"project(demo VERSION 1.2.3 LANGUAGES {languages})\nenable_testing()\n"
        self.write("CMakeLists.txt", header + textwrap.dedent(text))
        maker = [f"-DCMAKE_MAKE_PROGRAM={tool('ninja')}"] if "Ninja" in generator else []
        self.call("-S", self.root, "-B", self.cmake_build, "-G", generator, *maker, *arguments)
        return self

    def call(self, *arguments):
        done = subprocess.run([self.cmake, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def imported(self):
        """Import it, and give the text of its files, in which all white space is single spaces."""
        self.report = self.run("import", self.cmake_build).stdout
        self.run("fmt", "--check")
        text = "".join(file.read_text() for file in sorted(self.root.rglob("build.recipe")))
        assert str(self.root) not in text
        return " ".join(text.split())

    def ctest_verdicts(self):
        ctest = re.sub("cmake$", "ctest", self.cmake)
        said = subprocess.run([ctest], cwd=self.cmake_build, capture_output=True, text=True).stdout
        meanings = {"Passed": "passed", "Timeout": "timeout"}
        meanings |= {"Skipped": "skipped", "Not Run (Disabled)": "skipped"}
        lines = re.findall(r"Test +#\d+: (\S+) \.+ *\**(Not Run \(Disabled\)|\w+)", said)
        return {name: meanings.get(word, "failed") for name, word in lines}
