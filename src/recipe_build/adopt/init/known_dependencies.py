"""The packages, devices and libraries that well-known headers and calls stand for."""

import re

# What a header or module outside the project calls for: a device, a package, or `-l` and a library.
_BY_INCLUDE = {
    r"mpi\.h|mpif\.h": "mpi",
    r"omp\.h|omp_lib\.h": "openmp",
    r"cuda_runtime(_api)?\.h|thrust/.*|cub/.*": "cuda",
    r"cuda\.h": "cuda -lcuda",
    r"cublas(_v2)?\.h": "cuda -lcublas",
    r"cufft\.h": "cuda -lcufft",
    r"curand\.h": "cuda -lcurand",
    r"cusparse\.h": "cuda -lcusparse",
    r"hip/.*": "hip",
    r"sycl/.*|CL/sycl\.hpp": "sycl",
    r"CL/(cl|opencl).*": "opencl",
    r"gtest/.*": "gtest",
    r"gmock/.*": "gtest gmock",
    r"catch2/.*": "catch2",
    r"pthread\.h|thread|future|threads\.h": "threads",
    r"(tg)?math\.h|complex\.h": "-lm",
    r"dlfcn\.h": "-ldl",
    r"cblas\.h": "blas",
    r"lapacke\.h": "lapacke",
    r"zlib\.h": "zlib",
    r"hdf5\.h": "hdf5",
    r"netcdf\.h": "netcdf",
    r"hwloc\.h": "hwloc",
    r"fftw3\.h": "fftw3",
    r"gsl/gsl_.*": "gsl",
    r"petsc\w*\.h": "petsc mpi",
    r"Eigen/.*": "eigen3",
    r"Kokkos_\w+\.hpp": "kokkos",
    r"boost/.*": "boost",
    r"fmt/.*": "fmt",
    r"span|concepts|ranges|format|numbers|bit|compare|barrier|latch": "c++20",
}
_BY_CODE = {
    r"(?im)^\s*use\b[\s,:]*mpi(_f08)?\b": "mpi",
    r"(?im)^\s*use\b[\s,:]*(intrinsic[\s:]*)?omp_lib\b|^\s*(#\s*pragma\s+|[!c*]\$)omp\b": "openmp",
    r"(?i)\bcall\s+[sdcz](gemm|gemv|axpy|scal|trsm|syrk)\b|\b[sdcz](gemm|gemv|axpy)_\s*\(": "blas",
    r"(?i)\bcall\s+[sdcz](gesv|getrf|potrf|syev|geev|gesvd)\b|\b[sdcz](gesv|getrf)_\s*\(": "lapack",
}


def needs_of_header(header: str) -> list[str]:
    return next((n.split() for known, n in _BY_INCLUDE.items() if re.fullmatch(known, header)), [])


def needs_of_code(code: str) -> list[str]:
    return [need for pattern, need in _BY_CODE.items() if re.search(pattern, code)]
