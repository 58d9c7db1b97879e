"""The environment variables that change a compile or a link."""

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

# Compilers and linkers read the rest themselves, so no command line shows them.
SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
_READ_BY_DRIVERS = ("COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS")
_READ_BY_ALL = (*_READ_BY_DRIVERS, "CPATH", "SOURCE_DATE_EPOCH")
_READ_FOR_CXX = (*_READ_BY_ALL, "CPLUS_INCLUDE_PATH", "ICPXCFG")
READ_BY_COMPILES = {
    "c": (*_READ_BY_ALL, "C_INCLUDE_PATH", "ICXCFG"),
    "cxx": _READ_FOR_CXX,
    "cuda": (*_READ_FOR_CXX, "INCLUDES", "PTXAS_FLAGS", "CUDAFE_FLAGS"),
    "hip": (*_READ_FOR_CXX, "HIPCC_COMPILE_FLAGS_APPEND", "HIP_DEVICE_LIB_PATH"),
    "sycl": _READ_FOR_CXX,
    "fortran": (*_READ_BY_ALL, "C_INCLUDE_PATH", "INCLUDE", "IFXCFG"),
}
READ_BY_LINKS = (*_READ_BY_DRIVERS, "LIBRARY_PATH", "LD_RUN_PATH", "HIPCC_LINK_FLAGS_APPEND")
