# @NAME@ was built without GNU extensions. A project's own choice comes first.
if(CMAKE_CXX_COMPILER_LOADED AND NOT DEFINED CMAKE_CXX_EXTENSIONS)
  set(CMAKE_CXX_EXTENSIONS OFF)
  # Under older policies, CMake turns them off only along with a standard.
  if(NOT DEFINED CMAKE_CXX_STANDARD)
    set(CMAKE_CXX_STANDARD @LEAST@)
    if(CMAKE_CXX_STANDARD_DEFAULT GREATER @LEAST@ AND CMAKE_CXX_STANDARD_DEFAULT LESS 98)
      set(CMAKE_CXX_STANDARD ${CMAKE_CXX_STANDARD_DEFAULT})
    endif()
  endif()
endif()
