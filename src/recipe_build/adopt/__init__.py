"""Starting out: from nothing, from a CTest suite, or from a CMake project."""
