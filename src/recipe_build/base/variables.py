"""The environment variables that hold flags for compilers and the linker."""

PREPROCESSOR_FLAGS = "CPPFLAGS"
LINKER_FLAGS = "LDFLAGS"
LANGUAGE_FLAGS = {
    "c": ("CFLAGS",),
    "cxx": ("CXXFLAGS",),
    "cuda": ("CUDAFLAGS",),
    "hip": ("HIPFLAGS",),
    "sycl": ("CXXFLAGS", "SYCLFLAGS"),
    "fortran": ("FFLAGS", "FCFLAGS"),
}
ALL_FLAGS = frozenset([PREPROCESSOR_FLAGS, LINKER_FLAGS]).union(*LANGUAGE_FLAGS.values())
