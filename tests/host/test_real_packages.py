"""Recipes that build and run against Debian's libraries, and that question the compiler."""

PROGRAMS = {
    "kokkos": """
        #include <Kokkos_Core.hpp>
        int main(int argc, char** argv) {
          Kokkos::ScopeGuard guard(argc, argv);
          long sum = 0;
          Kokkos::parallel_reduce(100, KOKKOS_LAMBDA(int i, long& part) { part += i; }, sum);
          return sum != 4950;
        }
    """,
    "eigen": """
        #include <Eigen/Core>
        int main() { return Eigen::Matrix3i::Identity().trace() != 3; }
    """,
    "boost": """
        #include <boost/program_options/parsers.hpp>
        int main() { return boost::program_options::split_unix("a 'b c'").size() != 2; }
    """,
    "hdf5": """
        #include <hdf5.h>
        int main(int argc, char** argv) {
          MPI_Init(&argc, &argv);
          hid_t access = H5Pcreate(H5P_FILE_ACCESS);
          H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
          int failed = H5Fclose(H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access)) < 0;
          MPI_Finalize();
          return failed;
        }
    """,
}


def test_kokkos_eigen_boost_and_parallel_hdf5(project):
    project.recipe("""
        package mpi
        package kokkos { version = ">=3.4", features = { devices = ["Serial"] } }
        package eigen { package_name = "Eigen3", version = "3.4" }
        package boost { components = ["program_options"] }
        package hdf5 { components = ["C"], features = { options = ["parallel"] } }
        for used in [kokkos, eigen, boost, hdf5] {
          executable "with_{used}" {
            sources = ["{used}.cpp"]
            uses = used == hdf5 ? [hdf5, mpi] : [used]
            test "{used}" { procs = used == hdf5 ? 2 : none }
          }
        }
    """)
    for name, code in PROGRAMS.items():
        project.write(f"{name}.cpp", code)
    results = project.results("--profile", "debug", env={"MPICC": "mpicc.openmpi"})
    statuses = {name: result["status"] for name, result in results.items()}
    assert statuses == dict.fromkeys(PROGRAMS, "passed")


def test_fftw_from_fortran_with_a_component_that_is_only_a_library(project):
    project.recipe("""
        package fftw3 { components = ["threads"] }
        executable app { sources = ["main.f90"], uses = [fftw3] }
    """)
    project.write(
        "main.f90",
        """
        use iso_c_binding
        include 'fftw3.f03'
        print '(i0)', fftw_init_threads()
        end
        """,
    )
    project.run("build")
    assert project.output_of("app") == "1\n"


def test_probes_in_a_recipe(project):
    project.recipe("""
        probe needs { language = "c", code = "int x = N;", attempts = [[], ["-DN=1"]] }
        print("{needs.ok} {needs.flags[0]} {'undeclared' in needs.log}")
        print("{has_header('stdio.h')} {has_header('absent.h')}")
        print("{has_function('puts')} {has_function('absent')}")
        print("{has_flag('-Wall')} {has_flag('-Wabsent')}")
    """)
    done = project.run("generate")
    assert "true -DN=1 true\n" + "true false\n" * 3 in done.stdout


def test_package_built_with_another_mpi_is_refused(project):
    project.recipe("""
        package mpi
        package hdf5 { package_name = "hdf5-openmpi" }
        executable app { sources = ["main.c"], uses = [hdf5, mpi] }
    """)
    error = project.run("generate", env={"MPICC": "mpicc.mpich"}, status=2).stderr
    assert error.startswith("build.recipe:4:47: error: `app` would link two different MPI")


def test_least_standard_of_a_package_does_not_lower_the_default(project):
    project.write(
        "old/lib/pkgconfig/old.pc", "Name: old\nDescription:\nVersion: 1\nCflags: -std=c++11"
    )
    project.write("main.cpp", "auto main() -> int { return [](auto zero) { return zero; }(0); }")
    project.recipe("""
        package old { hints = ["old"] }
        executable app { sources = ["main.cpp"], uses = [old] }
    """)
    project.run("build")


def test_nvcc_behind_a_wrapper_is_told_from_a_host_compiler(project):
    wrapper = project.write("g++", '#!/bin/sh\nexec nvcc -x cu "$@"\n')
    wrapper.chmod(0o755)
    project.recipe("""
        probe kernel { code = '__global__ void kernel() {}' }
        print("{compiler.cxx.id} {kernel.ok}")
    """)
    assert "gcc false" in project.run("generate").stdout
    assert "nvcc true" in project.run("generate", env={"CXX": str(wrapper)}).stdout
