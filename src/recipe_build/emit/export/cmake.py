"""An export's CMake package. The parts that are the same for all are in `templates/`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from recipe_build.host.compilers.cuda import for_host
from recipe_build.host.libraries import whole_library_flags
from recipe_build.host.model import Device, Package, Usage
from recipe_build.host.packages.cmake.probe import COMPILER_IDS, LANGUAGES
from recipe_build.plan.install.model import PREFIX, Component, Dependency, Export

_TYPES = {"archive": "STATIC", "dylib": "SHARED", "module": "MODULE", "interface": "INTERFACE"}
_USUAL_FEATURES = ("DEVICES", "ARCH", "OPTIONS", "TPLS")
_HAS_C = "CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED"
_NVCC = "$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>"


def config(export: Export, folder: str) -> str:
    name = export.name
    features: dict[str, Sequence[str]] = dict.fromkeys(_USUAL_FEATURES, ())
    features |= {re.sub(r"\W", "_", key).upper(): v for key, v in export.features.items()}
    variables = [f"set({name}_{key} {_quoted(values)})" for key, values in features.items()]
    for language, compiler in export.compilers.items():
        stem = f"{name}_{LANGUAGES.get(language, language.upper())}_COMPILER"
        variables += [
            f"set({stem} {_quoted([compiler['path']])})",
            f"set({stem}_ID {_quoted([COMPILER_IDS.get(compiler['id'], compiler['id'])])})",
            f"set({stem}_VERSION {_quoted([compiler['version']])})",
        ]
    public = export.reached(False)
    usages = [export.components[each].usage for each in public if each in export.components]
    strict = [u.cxx_std for u in usages if u.cxx_std not in (None, 98) and not u.extensions]
    values = {
        "UP": os.path.relpath(".", folder),
        "FOLDER": _escaped(folder),
        "FEATURE_LIST": ";".join(features),
        "VARIABLES": "\n".join(variables),
        "FEATURES": " ".join(features),
        "COMPONENTS": _quoted(export.default_components),
        "LIBRARIES": _quoted(
            _target(export, each)
            for each in export.default_components
            if export.components[each].is_linkable
        ),
        "DEPENDENCIES": "\n".join(_finding(d, d.name in public) for d in _found_again(export)),
        "TARGETS": "\n".join(_targets(export)),
        "STATED_VARIABLES": "\n".join(
            f"set({key} {_variable(value)})" for key, value in export.variables.items()
        ),
        "STANDARD": _template("standard", {"LEAST": str(max(filter(None, strict)))})
        if strict
        else "",
        "HELPERS": "".join(
            f'include("${{CMAKE_CURRENT_LIST_DIR}}/{_escaped(file)}")\n'
            for file in export.cmake_files
            if file.endswith(".cmake") and not file.startswith("Find")
        ),
    }
    text = _template("config", values).replace("@NAME@", name)
    text = text.replace("@name@", re.sub(r"\W", "_", name.lower()))
    return re.sub(r"\n{3,}", "\n\n", text).replace(PREFIX, f"${{{name}_PREFIX}}").strip() + "\n"


def version_file(export: Export) -> str:
    return _template("version", {"VERSION": _quoted([export.version or ""])})


def _template(name: str, values: Mapping[str, str]) -> str:
    text = (Path(__file__).with_name("templates") / f"{name}.cmake").read_text(encoding="utf-8")
    return re.sub(r"@([A-Z_]+)@", lambda match: values.get(match[1], match[0]), text)


def _found_again(export: Export) -> list[Dependency]:
    """What users find on their own machine. Exports go first, as they may choose the MPI."""
    kinds = ("export", "mpi", "threads", "openmp", "cuda")
    return [d for kind in kinds for d in export.dependencies.values() if d.kind == kind]


def _finding(dependency: Dependency, public: bool) -> str:
    found = dependency.found
    if isinstance(found, Device):
        if found.compiler is None:
            return _template("openmp", {})
        includes = [f for f in found.usage.includes if f.endswith("/include")] or ["/usr/include"]
        root = re.sub(r"(/targets/[^/]+)?/include$", "", includes[0])
        major = (found.version or "0").partition(".")[0]
        values = {
            "ROOT": _quoted([root]),
            "MAJOR": major,
            "DEVICE": dependency.request.name.upper(),
        }
        return _template("cuda", values) + (_template("cuda_compiler", values) if public else "")
    if dependency.kind == "export":
        hints = " ".join(_quoted([folder]) for folder in (PREFIX, found.prefix or PREFIX))
        # Hints rank after CMAKE_PREFIX_PATH, where another major version may be.
        version = "".join(re.findall(r"^\d+(?:\.\d+){0,3}", found.version or ""))
        wanted = f"{dependency.export_name} {version}".rstrip()
        return f"find_dependency({wanted} CONFIG HINTS {hints})\n"
    if found.mpi is None:
        return "\n".join([*_if(_HAS_C, ["find_dependency(Threads)"]), ""])
    programs = {f"MPI_{LANGUAGES[k]}_COMPILER": c["path"] for k, c in found.compilers.items()}
    if found.mpi.launcher:
        programs["MPIEXEC_EXECUTABLE"] = found.mpi.launcher[0]
    choices = [f"  _@name@_prefer({key} {_quoted([path])})" for key, path in programs.items()]
    is_open_mpi = "TRUE" if found.mpi.flavor == "openmpi" else "FALSE"
    built_with = _escaped(found.origin.partition(":")[0])
    values = {"CHOICES": "\n".join(choices), "OPEN_MPI": is_open_mpi, "BUILT_WITH": built_with}
    return _template("mpi", values)


def _variable(value: bool | str | Sequence[str]) -> str:
    if isinstance(value, bool):
        return "ON" if value else "OFF"
    return _quoted([value] if isinstance(value, str) else (v.replace(";", "\\;") for v in value))


def _target(export: Export, name: str) -> str:
    """Exports may share a namespace, so what only serves this one stays under its own name."""
    is_own = name in export.components and not export.components[name].is_helper
    return export.namespace + name if is_own else f"{export.name}::{name}"


def _targets(export: Export) -> Iterator[str]:
    blocks = {name: _dependency(export, each) for name, each in export.dependencies.items()}
    blocks |= {name: _component(export, each) for name, each in export.components.items()}
    # Each user repeats the option, as under an old policy it would stop at a private use.
    for name, libraries in export.whole_libraries().items():
        options = [_whole(export, export.components[each]) for each in libraries]
        blocks[name] += _append(_target(export, name), "INTERFACE_LINK_OPTIONS", options)
    for name, lines in blocks.items():
        target = _target(export, name)
        yield from _if(f"NOT TARGET {target}", [*lines, f"list(APPEND _@NAME@_new {target})"])
        yield ""


def _whole(export: Export, component: Component) -> str:
    """As an option it is given once, and before any plain mention of the library."""
    before, _, after = whole_library_flags(component.location or "")
    words = f'{before} "$<TARGET_FILE:{_target(export, component.name)}>" {after}'
    return f"$<HOST_LINK:SHELL:{words.replace(',', '$<COMMA>')}>"


def _dependency(export: Export, dependency: Dependency) -> list[str]:
    target = _target(export, dependency.name)
    lines = [f"add_library({target} INTERFACE IMPORTED)"]
    if dependency not in _found_again(export):
        return [*lines, *_usage(target, dependency.usage)]
    if dependency.kind == "export":
        assert isinstance(dependency.found, Package)
        own = [dependency.found.namespace + part for part in dependency.found.components]
        return [*lines, *_append(target, "INTERFACE_LINK_LIBRARIES", own)]
    if export.has_fortran and (link := dependency.usage.fortran_link):
        # FindMPI knows only the languages that the user's project enables.
        as_found = _append(target, "INTERFACE_LINK_LIBRARIES", _link_items(link))
        lines += _if("NOT CMAKE_Fortran_COMPILER_LOADED", as_found)
    targets = {
        "mpi": "${_@NAME@_mpi}",
        "threads": "Threads::Threads",
        "openmp": "${_@NAME@_openmp}",
        "cuda": "CUDA::cudart",
    }
    found_again = [f"target_link_libraries({target} INTERFACE {targets[dependency.kind]})"]
    if dependency.kind == "cuda":
        return [*lines, *found_again]
    if dependency.kind == "openmp":  # FindOpenMP gives each language's flag to it alone.
        options = [
            f"$<{_NVCC}:-Xcompiler=-fopenmp>",
            "$<$<COMPILE_LANG_AND_ID:CUDA,Clang>:-fopenmp>",
            "$<$<COMPILE_LANGUAGE:HIP>:-fopenmp>",
        ]
        found_again += _append(target, "INTERFACE_COMPILE_OPTIONS", options)
    # CMake's modules can't serve a project of CUDA alone, nor FindThreads one of Fortran.
    served = _HAS_C if dependency.kind == "threads" else "_@NAME@_languages"
    return [*lines, *_if(served, found_again, _usage(target, dependency.usage))]


def _component(export: Export, component: Component) -> list[str]:
    target = _target(export, component.name)
    if component.type == "executable":
        lines = [f"add_executable({target} IMPORTED)"]
    else:
        lines = [f"add_library({target} {_TYPES[component.type]} IMPORTED)"]
    for key, value in {"LOCATION": component.location, "SONAME": component.soname}.items():
        if value:
            setting = f"IMPORTED_{key} {_quoted([value])}"
            lines.append(f"set_property(TARGET {target} PROPERTY {setting})")
    needs = [_target(export, name) for name in component.requires]
    needs += [f"$<LINK_ONLY:{_target(export, name)}>" for name in component.link_requires]
    lines += _append(target, "INTERFACE_LINK_LIBRARIES", needs) + _usage(target, component.usage)
    languages = "IMPORTED_LINK_INTERFACE_LANGUAGES"
    if component.cxx_runtime:
        runtime = _append(target, "INTERFACE_LINK_LIBRARIES", _link_items(component.cxx_runtime))
        by_language = _if("CMAKE_CXX_COMPILER_LOADED", _append(target, languages, ["CXX"]), runtime)
        lines += by_language if component.type == "archive" else runtime
    if component.separable:
        lines += _append(target, languages, ["CUDA"])
        lines.append(f"set_property(TARGET {target} PROPERTY CUDA_SEPARABLE_COMPILATION ON)")
    return lines


def _usage(target: str, usage: Usage) -> list[str]:
    # CMake drops a definition that has a `#` or parameters, but takes it as an option.
    defines = [d for d in usage.defines if _fits_a_list(d) and not re.search(r"#|^\w+\(", d)]
    includes = [*filter(_fits_a_list, usage.includes)]
    family = [*(f"-D{define}" for define in usage.defines if define not in defines), *usage.flags]
    family += [f"-isystem{folder}" for folder in usage.includes if folder not in includes]
    family += ["-fopenmp"] if usage.openmp else []
    by_condition = {
        "$<OR:$<COMPILE_LANGUAGE:C,CXX,HIP>,$<COMPILE_LANG_AND_ID:CUDA,Clang>>": family,
        _NVCC: [word for flag in family for word in _for_nvcc(flag)],
    }
    for language, name in LANGUAGES.items():
        by_condition[f"$<COMPILE_LANGUAGE:{name}>"] = [*usage.language_flags.get(language, ())]
    # `SHELL:` keeps CMake from dropping the second `-include` of two.
    options = [
        f"$<{condition}:SHELL:{_literal(_command_line(flags))}>"
        for condition, flags in by_condition.items()
        if flags
    ]
    link = [*usage.link, *(["-fopenmp"] if usage.openmp else [])]
    lines = [
        *_append(target, "INTERFACE_INCLUDE_DIRECTORIES", [*map(_literal, includes)]),
        *_append(target, "INTERFACE_COMPILE_DEFINITIONS", [*map(_literal, defines)]),
        *_append(target, "INTERFACE_COMPILE_OPTIONS", options),
        *_append(target, "INTERFACE_LINK_LIBRARIES", _link_items(link)),
    ]
    c_std = 90 if usage.c_std == 89 else usage.c_std
    years = {"C": c_std} | dict.fromkeys(["CXX", "CUDA", "HIP"], usage.cxx_std)
    for language, year in years.items():
        if year and year != 98:
            feature = f"{language}_std_{year}".lower()
            # A feature that nvcc lacks would stop even the targets that have no CUDA source.
            known = f'"{feature}" IN_LIST CMAKE_{language}_COMPILE_FEATURES'
            condition = "CMAKE_CXX_COMPILER_LOADED" if language == "CXX" else known
            lines += _if(condition, _append(target, "INTERFACE_COMPILE_FEATURES", [feature]))
    return lines


def _command_line(flags: Sequence[str]) -> str:
    return " ".join(map(_for_shell, _balanced(flags, "-Drecipe_brackets=")))


def _for_nvcc(flag: str) -> list[str]:
    is_standard = re.match(r"-std=(c|gnu)\+\+", flag)
    return [flag.replace("gnu", "c")] if is_standard else for_host([flag])


def _link_items(link: Sequence[str]) -> list[str]:
    """CMake quotes paths but not flags, and may reorder or merge separate items."""
    is_plain = all(re.match(rf"-[lL]|-pthread|-Wl,-rpath,|[/{PREFIX}]", word) for word in link)
    link = _balanced(link, "-L")
    words = [word if re.fullmatch(r"-[-\w,=+./:]*", word) else _for_linker(word) for word in link]
    if is_plain and all(map(_fits_a_list, link)) and len(set(link)) == len(link):
        return [_literal(w if w[0] == "-" else as_is) for w, as_is in zip(words, link, strict=True)]
    as_flag = [] if words[0][0] == "-" else [f"-L{_for_shell(PREFIX)}"]
    return [_literal(" ".join([*as_flag, *words]))]


def _fits_a_list(text: str) -> bool:
    """An open bracket, or a backslash, joins an item of a CMake list to the next."""
    return text.count("[") == text.count("]") and not text.endswith("\\")


def _balanced(flags: Sequence[str], harmless: str) -> list[str]:
    """CMake has no escape for a bracket in a list, so one more flag brings those that lack."""
    unclosed = sum(flag.count("[") - flag.count("]") for flag in flags)
    opening, closing = "[" * -unclosed, "]" * unclosed
    return [*[harmless + opening] * bool(opening), *flags, *[harmless + closing] * bool(closing)]


def _for_linker(word: str) -> str:
    return word[:2] + _for_shell(word[2:]) if word.startswith("-") else _for_shell(word)


def _for_shell(word: str) -> str:
    if re.fullmatch(r"[-\w,=+./:]+", word):
        return word
    return '"' + re.sub(r'([\\"$`])', r"\\\1", word) + '"'


def _append(target: str, name: str, items: Sequence[str]) -> list[str]:
    start = f"set_property(TARGET {target} APPEND PROPERTY {name}"
    return [start, f"  {' '.join(_quoted([item]) for item in items)})"] if items else []


def _if(condition: str, then: Sequence[str], otherwise: Sequence[str] = ()) -> list[str]:
    lines = [f"if({condition})", *(f"  {line}" for line in then)]
    lines += ["else()", *(f"  {line}" for line in otherwise)] if otherwise else []
    return [*lines, "endif()"]


def _literal(text: str) -> str:
    """Text that generator expressions leave as it is."""
    spellings = {">": "$<ANGLE-R>", "$<": "$<1:$><", ";": "\\;"}
    return re.sub(r">|\$<|;", lambda match: spellings[match[0]], text)


def _escaped(text: str) -> str:
    return re.sub(r'["@]|\\(?!;)|\$(?!<)', r"\\\g<0>", text)


def _quoted(items: Iterable[str]) -> str:
    return '"' + ";".join(map(_escaped, items)) + '"'
