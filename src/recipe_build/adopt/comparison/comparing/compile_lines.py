"""What a compiler's command line means, whatever the order and spelling of its flags."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recipe_build.adopt.comparison.model import Command, real_folder
from recipe_build.adopt.comparison.reading.shell import words_of

_TAKES_A_VALUE = re.compile(
    r"-(D|U|I|J|L|l|x|z|u|T|o|include|imacros|isystem|iquote|idirafter|module|module-dir|ccbin"
    r"|X[a-z_]+|mllvm|gencode|arch|diag-suppress)|--(param|sysroot|generate-code)"
)
_ATTACHED = re.compile(
    r"(-[DUIJL]|-l(?!ineinfo$)|-isystem=?|-iquote|-idirafter|-(?:ccbin|gencode|arch)="
    r"|--(?:generate-code|offload-arch|cuda-gpu-arch|gpu-architecture)=)(.+)",
    re.DOTALL,
)
# They change how it is reported, debugged or placed in memory, and not what the code does.
_IMMATERIAL = re.compile(
    r"-g([0-3]|gdb\d?|dwarf.*)?|-lineinfo|-fPI[CE]|-fpi[ce]|-M(M?D)|-pipe"
    r"|-f(no-)?(diagnostics-)?color.*"
    r"|-Winvalid-pch|--?forward-unknown-to-host-\w+|-(J|x|ccbin|module|module-dir) .*"
    r"|-fpreprocessed|-Xclang (-include(-pch)?|.*/cmake_pch\..*)"
    r"|--(cuda|rocm|hip)-path=.*|--cuda-host-only"
)
_ARCHITECTURES = ("-gencode", "-arch", "--generate-code", "--offload-arch", "--cuda-gpu-arch")
_ONE_OF = re.compile(r"-(march|mtune|mcpu|fvisibility|ffp-contract|stdlib|\w+-line-length)[=-]")
_YEARS = {"03": "98", "0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23", "2c": "26"}
_YEARS |= {"89": "90", "9x": "99", "1x": "11", "18": "17", "2x": "23"}
_SYNONYMS = {"-O": "-O1", "-dc": "-rdc=true", "-fgpu-rdc": "-rdc=true", "-qopenmp": "-fopenmp"}


class CompileLine(NamedTuple):
    compiler: str
    defines: dict[str, str]
    includes: tuple[str, ...]  # In the order of the search.
    forced: list[str]  # By `-include`.
    standard: str | None
    architectures: set[str]
    flags: dict[str, str]  # Of flags that override each other the last, by what they set.


def options_of(words: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """Each flag, with its value if it takes one."""
    pending = _unwrapped(words)
    for word in pending:
        if _TAKES_A_VALUE.fullmatch(word):
            yield word, next(pending, "")
        elif attached := _ATTACHED.fullmatch(word):
            yield attached[1].removesuffix("="), attached[2]
        else:
            yield word, None


def compile_line(command: Command) -> CompileLine:
    defines: dict[str, str] = {}
    folders: dict[str, list[str]] = {"-iquote": [], "-I": [], "-isystem": [], "-idirafter": []}
    line = CompileLine(command.words[0], defines, (), [], None, set(), {"-O": "-O0"})
    standard = None
    for flag, value in options_of(command.words[1:]):
        text = _SYNONYMS.get(flag, flag) if value is None else f"{flag} {value}"
        if flag == "-D" and value:
            name, equals, meaning = value.partition("=")
            defines[name] = meaning if equals else "1"
        elif flag == "-U" and value in defines:
            del defines[value]
        elif flag in folders and value:
            folders[flag].append(real_folder(command.folder, value))
        elif flag == "-include" and value:
            line.forced.append(value)
        elif found := re.fullmatch(r"--?std=((?:c|gnu)(?:\+\+)?)(\w\w)", flag):
            standard = found[1] + _YEARS.get(found[2], found[2])
        elif flag in _ARCHITECTURES and value:
            names = re.findall(r"(?:sm|compute)_\w+|gfx\w+|native|all\b", value)
            line.architectures.update(name.replace("compute", "sm") for name in names)
        elif not _IMMATERIAL.fullmatch(text):
            line.flags[_what_it_sets(text)] = text
    # A folder that is given both ways is searched as one of the system's.
    folders["-I"] = [folder for folder in folders["-I"] if folder not in folders["-isystem"]]
    includes = tuple(dict.fromkeys(folder for each in folders.values() for folder in each))
    return line._replace(includes=includes, standard=standard)


def _unwrapped(words: Iterable[str]) -> Iterator[str]:
    """With the flags that nvcc passes to its host compiler among the others."""
    pending = iter(words)
    for word in pending:
        flag, _, value = word.partition("=")
        if flag in ("-Xcompiler", "--compiler-options"):
            for part in re.split(r"(?<!\\),", value or next(pending, "")):
                yield from words_of(re.sub(r"\\(.)", r"\1", part))
        else:
            yield word


def _what_it_sets(flag: str) -> str:
    if found := _ONE_OF.match(flag):
        return found[1]
    return "-O" if re.fullmatch(r"-O\w*", flag) else re.sub(r"^(-[fWm])no-", r"\1", flag)
