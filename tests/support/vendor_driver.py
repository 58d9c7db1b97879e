"""A stand-in for the compilers that can't be installed. The name that it is called by says which.

It takes only flags that the real one is known to have, and has GCC do the work. Like the real ones,
it names module files in its own way, makes no position-independent code unasked, and may keep a
Fortran program's `main` in an object of its own.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT, NAME = Path(sys.argv[0]).parents[1], Path(sys.argv[0]).name
COMMON = r"-[DIlL].+|-O[0-3]|-[gcw]|-shared|-Wl,.+"
NVHPC = {
    "macros": ["__NVCOMPILER", "__NVCOMPILER_MAJOR__=25", "__NVCOMPILER_MINOR__=1"],
    "libraries": ["-lnvc"],
    "openmp": "-lnvomp",
}
NVHPC_FLAGS = {
    r"-fPIC|-E": None,
    r"-mp(=gpu)?": ["-fopenmp", "-foffload=disable"],
    r"-acc(=gpu|=multicore)?": ["-fopenacc", "-foffload=disable"],
    r"-gpu=cc\d+(,cc\d+)*": [],
}
NVC = NVHPC | {
    "flags": NVHPC_FLAGS | {r"-std=.*|-M[DF]|-isystem|-x|-pthread": None, "-fortranlibs": ["-lnvf"]}
}
VENDORS = {
    "nvc": NVC | {"real": "gcc"},
    "nvc++": NVC | {"real": "g++"},
    "nvfortran": NVHPC
    | {
        "flags": NVHPC_FLAGS | {"-Mnomain": []},
        "libraries": ["-lnvf", "-lnvc"],
        "modules": ("-module", "{}-{}.mod"),
        "main": ("f90main.o", "-Mnomain"),
    },
    "ifx": {
        "macros": ["__INTEL_LLVM_COMPILER=20250100", "__INTEL_COMPILER=20250100"],
        "flags": {r"-fPIC|-E|-pthread": None, "-qopenmp": ["-fopenmp"], "-nofor-main": []},
        "libraries": ["-lifcoremt"],
        "openmp": "-liomp5",
        "modules": ("-module", "{}@{}.smod"),
        "main": ("for_main.o", "-nofor-main"),
    },
    "crayftn": {
        "macros": ["_CRAYFTN", "_RELEASE_MAJOR=19", "_RELEASE_MINOR=0"],
        "flags": {
            "-hPIC": ["-fPIC"],
            "-homp": ["-fopenmp", "-foffload=disable"],
            "-hacc": ["-fopenacc", "-foffload=disable"],
            "-eP": ["-E", "-P"],
            "-e[mf]": [],
        },
        "libraries": ["-lf"],
        "openmp": "-lcraymp",
        "modules": ("-J", "{}.{}.smod"),
    },
}


def translated(vendor, arguments):
    words = []
    for word in arguments:
        patterns = [each for each in vendor["flags"] if re.fullmatch(each, word)]
        if patterns and vendor["flags"][patterns[0]] is not None:
            words += vendor["flags"][patterns[0]]
        elif patterns or word == "-o" or word[0] != "-" or re.fullmatch(COMMON, word):
            words.append(word)
        elif word != "-v":
            sys.exit(f"{NAME}: error: unknown switch: {word}")
    return words


def link_words(vendor, arguments, words):
    name, without = vendor.get("main", (None, None))
    has_main = without in arguments or any(word.endswith(".f90") for word in arguments)
    main = [str(ROOT / "lib" / name)] if name and not has_main else []
    libraries = [*[vendor["openmp"]] * ("-fopenmp" in words), *vendor["libraries"]]
    words = [*main, *words, f"-L{ROOT}/lib", *libraries]
    if "-v" in arguments:
        print("ld", *words, file=sys.stderr)
    return words if "-shared" in words else ["-no-pie", *words]


def publish_modules(vendor, arguments, made, folder):
    for file in Path(made).iterdir():
        shutil.copy(file, ROOT / "modules")
        name = file.name if file.suffix == ".mod" else None
        if "@" in file.name:
            name = vendor["modules"][1].format(*file.stem.split("@"))
        if NAME == "crayftn" and name and "-ef" not in arguments:
            name = name.upper().replace(".MOD", ".mod")
        if name and (NAME != "crayftn" or "-em" in arguments):
            shutil.copy(file, f"{folder}/{name}")


def main(arguments):
    vendor, folder = VENDORS[NAME], "."
    with open(ROOT / "log", "a") as log:
        print(NAME, *arguments, file=log)
    if "modules" in vendor and vendor["modules"][0] in arguments:
        place = arguments.index(vendor["modules"][0])
        _, folder = arguments.pop(place), arguments.pop(place)
    words = translated(vendor, arguments)
    if not {"-c", "-E"}.intersection(words):
        words = link_words(vendor, arguments, words)
    command = [f"/usr/bin/{vendor.get('real', 'gfortran')}", "-fno-pie"]
    command += [f"-D{macro}" for macro in vendor["macros"]]
    with tempfile.TemporaryDirectory() as made:
        command += ["-J", made, f"-I{ROOT}/modules"] if "modules" in vendor else []
        if status := subprocess.call([*command, *words]):
            sys.exit(status)
        publish_modules(vendor, arguments, made, folder)
    if "main" in vendor and "-c" in words and "-o" in words:
        output = words[words.index("-o") + 1]
        os.execvp("objcopy", ["objcopy", "--redefine-sym", "main=fortran_program", output])


if __name__ == "__main__":
    main(sys.argv[1:])
