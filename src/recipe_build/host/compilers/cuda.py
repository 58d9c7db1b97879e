"""The CUDA compilers: nvcc, and clang with nvcc's toolkit."""

import contextlib
import copy
import os
import re
import shlex
from collections.abc import Iterable, Sequence

from attrs import evolve

from recipe_build.base.variables import LANGUAGE_FLAGS
from recipe_build.host.compilers.candidates import candidates
from recipe_build.host.compilers.gnu import Gcc, OffloadClang
from recipe_build.host.compilers.identity import (
    Command,
    Identity,
    Toolkit,
    Unusable,
    complaint,
    identify,
    parse_command,
    split_variable,
)
from recipe_build.host.libraries import beyond_system, library_flags
from recipe_build.host.machine import Machine
from recipe_build.host.model import Compiler, CompileSettings, FindCompiler, LinkSettings

_PLAIN = re.compile(r"[\w+=./:@-]*")
_CHOOSES_HOST = ("-ccbin", "--compiler-bindir")
_BEFORE, _AFTER = "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"  # nvcc reads these itself.
_CXX_STANDARD = re.compile(r"-std=(?:c|gnu)\+\+(\d\d|0x|1[yz]|2[abc])")
_DRAFT_YEARS = {"0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26}
# The options of a compile that its device link needs too. Each has a short and a long name.
_LINK_SWITCH = re.compile(
    r"-G|--device-debug|-dlto|--dlink-time-opt|-res-usage|--resource-usage"
    r"|--?(allow-unsupported-compiler|Wno-deprecated-gpu-targets)"
)
_LINK_OPTION = re.compile(
    r"-(arch|code|gencode|ccbin|Xnvlink)"
    r"|--(gpu-architecture|gpu-code|generate-code|compiler-bindir|nvlink-options)"
)
_NVCC_ONLY = re.compile(r"--?(arch|gencode|expt-|extended-lambda|rdc|relocatable-|lineinfo|Wext-)")
_CLANGD_CUDA = ["clang++", "-xcuda", "--cuda-host-only", "-nocudalib", "--no-cuda-version-check"]
_CLANGD_CUDA += ["-Wno-unknown-cuda-version"]


class Nvcc(Gcc):
    """Compiles through `host`, a C++ compiler, which also does the links."""

    def __init__(
        self, machine: Machine, language: str, identity: Identity, toolkit: Toolkit, host: Gcc
    ) -> None:
        super().__init__(machine, language, identity)
        self.toolkit = toolkit
        self.host = host
        self.openmp_library = host.openmp_library
        implied = split_variable(machine, _BEFORE, _AFTER)
        self.implied_flags = (*host.implied_flags, *implied)
        self.passes = "nvcc" if host.passes else None
        self.fingerprint = " ".join([self.fingerprint, host.fingerprint, *implied])
        self.words = identity.command.words
        if not _host_in_flags(machine, self.words + self.user_flags):
            self.words += ["-ccbin", host.path, *for_host(host.identity.command.arguments)]

    def compile_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        profile = self.profiles.get(settings.profile or "", ())
        debugs_kernels = {"-G", "--device-debug"}.intersection(self._own_flags(settings))
        return [
            *self.words,
            *self._language(settings, force_language),
            *_gencode(settings.arch),
            *(["-rdc=true"] if settings.separable else ()),
            *self._preprocessing(settings),
            # nvcc has its own -O, which would follow and so override one in the recipe's flags.
            *for_host([*profile, *self.preprocessor_flags]),
            *(["-lineinfo"] if "-g" in profile and not debugs_kernels else ()),
            *for_host(["-fPIC"] if settings.position_independent else ()),
            *for_host([self.host.dialect.openmp_flag] if settings.openmp else ()),
            "--forward-unknown-to-host-compiler",
            *self.user_flags,
            *self._standard(settings),
            *for_host(flag for flag in settings.flags if not _CXX_STANDARD.fullmatch(flag)),
            *settings.language_flags,
        ]

    def assembler_flags(self, depfile: str) -> list[str]:
        return for_host(self.host.assembler_flags(depfile))

    def editor_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        own = " ".join(map(shlex.quote, self._own_flags(settings)))
        kept = re.findall(r"(?:^| )('?-(?:[DUI] ?|isystem[ =]|include[ =])(?:'[^']*'|\S)+)", own)
        for_clang = evolve(
            settings,
            system_includes=[*settings.system_includes, *self.toolkit.includes],
            language_flags=[word for flag in kept for word in shlex.split(flag)],
        )
        # Flags for CUDA don't come from CXXFLAGS, so the host's own command won't do.
        flags = [
            *Gcc._preprocessing(self, for_clang),
            *self.profiles.get(settings.profile or "", ()),
            *self.preprocessor_flags,
            *self._standard(settings),
            *(["-fopenmp"] if settings.openmp else ()),
            *for_clang.flags,
            *for_clang.language_flags,
        ]
        if self.language in ("c", "cxx"):
            return [self.host.path, *flags]
        flags += ["-fgpu-rdc"] if settings.separable else []
        return [*_CLANGD_CUDA, f"--cuda-path={self.toolkit.root}", *flags]

    def link_command(self, settings: LinkSettings) -> list[str]:
        host = copy.copy(self.host)
        if self.language in ("c", "cxx"):  # CXXFLAGS are then meant for nvcc.
            host.user_flags = []
        return host.link_command(settings)

    def openmp_runtime(self, linker: Compiler) -> list[str]:
        return self.host.openmp_runtime(linker)

    def device_link_command(self, settings: LinkSettings) -> list[str]:
        return [
            *self.words,
            *_gencode(settings.arch),
            "--forward-unknown-to-host-compiler",
            *self.user_flags,
            *_for_device_link(settings.flags),
            *for_host(["-fPIC"]),
            "-dlink",
        ]

    def runtime_libraries(self, linker: Compiler, settings: LinkSettings) -> list[str]:
        return [*self.toolkit.link, *(["-lcudadevrt"] if settings.separable else ())]

    def _own_flags(self, settings: CompileSettings) -> list[str]:
        return [*self.user_flags, *settings.language_flags]

    def _language(self, settings: CompileSettings, force_language: bool) -> list[str]:
        name = {"c": "c", "cxx": "c++"}.get(self.language, "cu")
        return ["-x", name] if force_language or self.language == "hip" else []

    def _preprocessing(self, settings: CompileSettings) -> list[str]:
        # The host compiler preprocesses device code too, so it can take what nvcc would mangle.
        flags = super()._preprocessing(settings)
        return flags if all(map(_PLAIN.fullmatch, flags)) else for_host(flags)

    def _standard(self, settings: CompileSettings) -> list[str]:
        if self.language == "c":
            return for_host(super()._standard(settings))
        if _option(settings.language_flags, "-std", "--std"):
            return []  # nvcc warns of a second one.
        standard = settings.standard
        for match in filter(None, map(_CXX_STANDARD.fullmatch, settings.flags)):
            standard = _DRAFT_YEARS.get(match[1]) or int(match[1])
        # nvcc knows no GNU dialects and no working names, and has C++98 only as C++03.
        return [f"-std=c++{3 if standard == 98 else standard:02}"] if standard else []


def for_host(flags: Iterable[str]) -> list[str]:
    """nvcc splits the value of -Xcompiler at commas, and then hands it to a shell."""
    quoted = (re.sub(r'[\\,"]', r"\\\g<0>", shlex.quote(flag)) for flag in flags)
    return [word for flag in quoted for word in ("-Xcompiler", flag)]


def _for_device_link(flags: Sequence[str]) -> list[str]:
    kept = []
    for flag, following in zip(flags, [*flags[1:], ""], strict=False):
        name, equals, _ = flag.partition("=")
        if _LINK_OPTION.fullmatch(name):
            kept.append(flag if equals else f"{flag}={following}")
        elif _LINK_SWITCH.fullmatch(flag):
            kept.append(flag)
    return list(dict.fromkeys(kept))


def _gencode(arch: Sequence[str]) -> list[str]:
    """Machine code for each `sm_`, and PTX for each `compute_` and the newest of all."""
    codes = [*arch, f"compute_{_newest(arch)}"] if arch else []
    return [f"-gencode=arch=compute_{c.partition('_')[2]},code={c}" for c in dict.fromkeys(codes)]


def _newest(arch: Sequence[str]) -> str:
    """The PTX of `90a` or `100f` runs on no later generation, so a plain one comes first."""
    numbers = (name.partition("_")[2] for name in arch)
    return max(numbers, key=lambda number: (number.isdecimal(), int(number.rstrip("af"))))


class NvccWrapper(Gcc):
    """A C++ compiler that takes gcc's flags and has nvcc compile all as CUDA, as Kokkos's does."""

    def editor_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        flags = self._flags(settings, force_language=False)
        return [*_CLANGD_CUDA, *(flag for flag in flags if not _NVCC_ONLY.match(flag))]


class ClangCuda(OffloadClang):
    def __init__(self, machine: Machine, identity: Identity, toolkit: Toolkit) -> None:
        super().__init__(machine, "cuda", identity, toolkit)
        self.fingerprint += f" {toolkit.version}"

    def _language(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return [
            "-xcuda",
            f"--cuda-path={self.toolkit.root}",
            *dict.fromkeys(f"--cuda-gpu-arch=sm_{a.partition('_')[2]}" for a in settings.arch),
            *([f"--cuda-include-ptx=sm_{_newest(settings.arch)}"] if settings.arch else ()),
            *(["-fgpu-rdc", "--offload-new-driver"] if settings.separable else ()),
        ]

    def _link_flags(self, settings: LinkSettings) -> list[str]:
        # The driver doesn't pass its own --cuda-path on when it only links.
        offload = [
            "--offload-link",
            "-Xlinker",
            f"--cuda-path={os.path.dirname(self.toolkit.programs)}",
        ]
        return [*super()._link_flags(settings), *(offload if settings.separable else ())]


def examine_cuda(machine: Machine, language: str, identity: Identity, find: FindCompiler) -> Gcc:
    if identity.id == "clang":
        return _examine_clang(machine, identity)
    if identity.id != "nvcc":
        raise Unusable(f"it is {identity.id}, and only nvcc and clang compile CUDA")
    if identity.compiles_cuda and language == "cxx":
        return NvccWrapper(machine, language, identity)
    if identity.compiles_cuda:  # For CUDA sources, the nvcc behind it is the one to drive.
        identity = identify(machine, _plain_nvcc(machine), "cpp")
    toolkit = _toolkit(machine, identity.command)
    host = _host(machine, language, identity.command, find)
    return Nvcc(machine, language, identity, toolkit, host)


def _host(machine: Machine, language: str, nvcc: Command, find: FindCompiler) -> Gcc:
    """The compiler chosen for nvcc, else the project's if nvcc accepts that, else g++."""
    words = [*nvcc.arguments, *split_variable(machine, *LANGUAGE_FLAGS["cuda"])]
    lenient = [word for word in words if word.endswith("-allow-unsupported-compiler")]
    chosen = _host_in_flags(machine, words) or machine.getenv("CUDAHOSTCXX")
    chosen = chosen or machine.getenv("NVCC_CCBIN")
    if chosen and machine.inputs.kind(machine.absolute(chosen)) == "folder":
        chosen = os.path.join(chosen, "g++")
    if chosen and _is_nvcc(machine, chosen):
        raise Unusable(f"its host compiler {chosen} is nvcc too (CUDAHOSTCXX chooses another)")
    problems = []
    for choice in [chosen] if chosen else [None, "g++"] if language in ("cuda", "hip") else ["g++"]:
        host = find("cxx", choice)
        if not isinstance(host, Gcc):
            problems.append(f"its host compiler {choice or 'for C++'} was not found")
        elif host.id != "nvcc":
            try:
                identify(machine, evolve(nvcc, arguments=()), "cu", "-ccbin", host.path, *lenient)
                return host
            except Unusable as problem:
                problems.append(f"with {host.path} as host compiler: {problem}")
    raise Unusable(f"{problems[0]} (CUDAHOSTCXX chooses another)")


def _host_in_flags(machine: Machine, words: Sequence[str]) -> str | None:
    """conda's toolkit names its host before the command line, where CUDAHOSTCXX can override it."""
    before = [] if machine.getenv("CUDAHOSTCXX") else split_variable(machine, _BEFORE)
    return _option([*before, *words, *split_variable(machine, _AFTER)], *_CHOOSES_HOST)


def _is_nvcc(machine: Machine, text: str) -> bool:
    """Without examining it, which would ask for its own host compiler in turn."""
    with contextlib.suppress(Unusable):
        return identify(machine, parse_command(machine, text), "cpp").id == "nvcc"
    return False


def _option(words: Sequence[str], *names: str) -> str | None:
    """The last value of a flag that is written `-name value` or `-name=value`."""
    for word, following in reversed(list(zip(words, [*words[1:], ""], strict=False))):
        name, equals, value = word.partition("=")
        if name in names:
            return value if equals else following
    return None


def _plain_nvcc(machine: Machine) -> Command:
    for command in candidates(machine, "cuda", []):
        return command
    raise Unusable("no CUDA toolkit was found for it; put nvcc on the PATH, or set CUDA_PATH")


def _toolkit(machine: Machine, nvcc: Command) -> Toolkit:
    """Asks nvcc, since its own path says nothing when it is a wrapper script."""
    done = machine.run([nvcc.path, "--dryrun", "-x", "cu", "-c", os.devnull])
    values = dict(re.findall(r"^#\$ (\w+)=(.*)", done.stderr, re.MULTILINE))
    if "_HERE_" not in values:
        raise Unusable(complaint(done))
    machine.inputs.watch(f"{values['_HERE_']}/nvcc")

    def folders(*names: str) -> list[str]:
        words = shlex.split(" ".join(values.get(name, "") for name in names))
        paths = [re.sub("^-(I|L|isystem)", "", word) for word in words]
        return [p for p in paths if p and machine.inputs.kind(p) == "folder"]

    root = os.path.normpath(values.get("TOP") or f"{values['_HERE_']}/..")
    libraries = sorted(folders("LIBRARIES"), key=lambda folder: folder.endswith("/stubs"))
    libraries = libraries or [f"{root}/lib"]  # As in the toolkit from PyPI.
    shared = any(machine.inputs.kind(f"{folder}/libcudart.so") for folder in libraries)
    runtime = ["-lcudart"] if shared else ["-lcudart_static", "-lrt", "-lpthread", "-ldl"]
    version = re.findall(r"__CUDACC_VER_(?:MAJOR|MINOR|BUILD)__=(\d+)", done.stderr)[:3]
    includes = beyond_system(folders("INCLUDES", "SYSTEM_INCLUDES"))
    link = library_flags(libraries, *runtime)
    programs = os.path.dirname(os.path.realpath(f"{values['_HERE_']}/nvcc"))
    return Toolkit(root, ".".join(version), includes, link, programs)


def _examine_clang(machine: Machine, identity: Identity) -> ClangCuda:
    words = [*identity.command.arguments, *split_variable(machine, *LANGUAGE_FLAGS["cuda"])]
    root = _option(words, "--cuda-path")
    nvcc = parse_command(machine, f"{root}/bin/nvcc") if root else _plain_nvcc(machine)
    compiler = ClangCuda(machine, identity, _toolkit(machine, nvcc))
    command = compiler.compile_command(CompileSettings(arch=["sm_75"]), True)
    done = machine.run([*command, "--cuda-host-only", "-fsyntax-only", os.devnull])
    if not done.ok:
        raise Unusable(
            f"clang {identity.version} doesn't support CUDA {compiler.toolkit.version} "
            f"in {compiler.toolkit.root}: {complaint(done)}"
        )
    return compiler
