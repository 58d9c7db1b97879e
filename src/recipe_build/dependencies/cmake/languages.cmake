# CMake reads this after each project(). A package's users may be in a language that it lacks.
if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  foreach(recipe_language C CXX)
    if(CMAKE_${recipe_language}_COMPILER AND NOT CMAKE_${recipe_language}_COMPILER_LOADED)
      enable_language(${recipe_language})
    endif()
  endforeach()
endif()
