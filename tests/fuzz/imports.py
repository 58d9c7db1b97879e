"""Import what CMake says of a real project, with other texts in the places that users choose."""

import json
import re
from unittest import mock

import atheris

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.adopt.ctest.listing import ListedTest, list_tests
from recipe_build.adopt.importer import project as importing
from recipe_build.adopt.importer.drafting import tests
from recipe_build.adopt.importer.reading import file_api, trace
from recipe_build.adopt.importer.writing.destination import Destination
from recipe_build.base.diagnostics import Source
from recipe_build.syntax.parser import parse
from support import MAIN
from support.cmake import CMakeProject

# QN… are names of targets, in which CMake allows few characters. QT… may be any text.
CMAKE = """
configure_file(QT0.in QT1.h)
add_custom_command(OUTPUT QT2.c COMMAND ${CMAKE_COMMAND} -E copy QT3 QT2.c)
add_library(QN0 a.c QT2.c)
target_compile_definitions(QN0 PUBLIC A=QT4)
target_include_directories(QN0 PUBLIC QT5)
foreach(name QN1 QN2 QN3)
  add_executable(${name} a.c)
  target_link_libraries(${name} QN0)
  target_compile_options(${name} PRIVATE -DQT6 QT7)
  add_test(NAME ${name}QT8 COMMAND ${name} QT9 ${name})
endforeach()
add_test(NAME QT7 COMMAND QN1 QT3)
set_tests_properties(QT7 PROPERTIES ENVIRONMENT A=QT4 LABELS QT5 PASS_REGULAR_EXPRESSION QT6)
install(FILES QT0.in DESTINATION QT9)
"""
NAME_PIECES = ["a", "b", "_", "-", ".", "+", "1", "2", "cpu", "cuda", "for", "self", "mpi", "test"]
TEXT_PIECES = [*NAME_PIECES, *"\"'\\{}$@#;=:/ \n\t[](),*<>é\udcff", "'''", "${", "$<", "target("]


def importer(folder):
    project = CMakeProject(folder)
    project.write("a.c", MAIN)
    project.write("QT0.in", "@PROJECT_NAME@")
    cmake_folder = CMakeFolder(str(project.configure(CMAKE).cmake_build), "CMakeCache.txt")
    model = file_api.read_model(cmake_folder)
    recorded = json.dumps([model.targets, model.installers, model.calls, list_tests(cmake_folder)])

    def attempt(data):
        provider = atheris.FuzzedDataProvider(data)

        def text(pieces):
            count = provider.ConsumeIntInRange(1, 3)
            return "".join(provider.PickValueInList(pieces) for _ in range(count))

        chosen = {f"QN{n}": text(NAME_PIECES) for n in range(4)}
        if len(set(chosen.values())) < 4:
            return
        chosen |= {f"QT{n}": text(TEXT_PIECES) for n in range(10) if provider.ConsumeBool()}
        changed = re.sub(r"Q[NT]\d", lambda m: json.dumps(chosen.get(m[0], m[0]))[1:-1], recorded)
        targets, installers, calls, listed = json.loads(changed)
        calls = [trace.Call(*call) for call in calls]
        other = model._replace(targets=targets, installers=installers, calls=calls)
        with (
            mock.patch.object(importing, "read_model", lambda folder: other),
            mock.patch.object(tests, "list_tests", lambda folder: [ListedTest(*t) for t in listed]),
        ):
            try:
                destination = Destination(str(project.root), one_file=True)
                written = importing.import_project(cmake_folder, destination).texts[""]
                parse(Source("build.recipe", written.encode(errors="surrogateescape").decode()))
            except Exception as error:
                error.add_note(ascii(chosen))
                raise

    return attempt
