/* Preprocessing this names the compiler. Those that also pose as another come first. */
#if defined __NVCC__
recipe_compiler nvcc __CUDACC_VER_MAJOR__ __CUDACC_VER_MINOR__ __CUDACC_VER_BUILD__
#elif defined __NVCOMPILER
recipe_compiler nvhpc __NVCOMPILER_MAJOR__ __NVCOMPILER_MINOR__ __NVCOMPILER_PATCHLEVEL__
#elif defined __INTEL_LLVM_COMPILER
recipe_compiler intel_llvm __INTEL_LLVM_COMPILER
#elif defined __INTEL_COMPILER
recipe_compiler intel __INTEL_COMPILER
#elif defined __flang_major__
recipe_compiler flang __flang_major__ __flang_minor__ __flang_patchlevel__
#elif defined __clang__
recipe_compiler clang __clang_major__ __clang_minor__ __clang_patchlevel__
#elif defined __GNUC__
recipe_compiler gcc __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__
#else
recipe_compiler unknown 0
#endif

#ifdef __cplusplus
recipe_standard __cplusplus
#endif

#ifdef __CUDACC__
recipe_compiles_cuda 1
#endif
