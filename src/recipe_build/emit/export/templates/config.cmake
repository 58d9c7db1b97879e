# The CMake package of @NAME@, written by recipe. Its prefix can be moved.
if(CMAKE_VERSION VERSION_LESS 3.18)
  set(@NAME@_FOUND FALSE)
  set(@NAME@_NOT_FOUND_MESSAGE "@NAME@ needs CMake 3.18 or newer.")
  return()
endif()
cmake_policy(VERSION 3.18...3.25)
include(CMakeFindDependencyMacro)

get_filename_component(@NAME@_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(@NAME@_PREFIX "${@NAME@_PREFIX}/@UP@" ABSOLUTE)
if(NOT EXISTS "${@NAME@_PREFIX}/@FOLDER@")
  # The library folder is a link to somewhere else.
  get_filename_component(@NAME@_PREFIX "${CMAKE_CURRENT_LIST_DIR}/@UP@" ABSOLUTE)
endif()
set(@NAME@_LIBRARIES @LIBRARIES@)
@VARIABLES@

# @name@_check(DEVICES ... ARCH ... OPTIONS ... TPLS ... [RETURN_VALUE variable])
# Whether @NAME@ was built with all of these, whatever their case. Without RETURN_VALUE, a miss
# is an error.
foreach(_@NAME@_key @FEATURES@)
  set_property(GLOBAL PROPERTY @NAME@_${_@NAME@_key} "${@NAME@_${_@NAME@_key}}")
endforeach()
function(@name@_check)
  cmake_parse_arguments(PARSE_ARGV 0 wanted "" RETURN_VALUE "@FEATURE_LIST@")
  if(wanted_UNPARSED_ARGUMENTS OR "RETURN_VALUE" IN_LIST wanted_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "@name@_check takes lists after @FEATURES@, and RETURN_VALUE with a "
                        "variable. It got: ${ARGV}")
  endif()
  set(faults "")
  foreach(key @FEATURES@)
    get_property(has GLOBAL PROPERTY @NAME@_${key})
    string(TOUPPER "${has}" upper_has)
    list(JOIN has ", " has)
    if("${has}" STREQUAL "")
      set(has none)
    endif()
    foreach(value IN LISTS wanted_${key})
      string(TOUPPER "${value}" upper_value)
      if(NOT upper_value IN_LIST upper_has)
        string(APPEND faults "@NAME@ lacks ${value}; its ${key} are: ${has}\n")
      endif()
    endforeach()
  endforeach()
  if(DEFINED wanted_RETURN_VALUE AND faults)
    set(${wanted_RETURN_VALUE} FALSE PARENT_SCOPE)
  elseif(DEFINED wanted_RETURN_VALUE)
    set(${wanted_RETURN_VALUE} TRUE PARENT_SCOPE)
  elseif(faults)
    message(FATAL_ERROR "${faults}")
  endif()
endfunction()

# Each target and each value of a feature is a component.
set(_@NAME@_has @COMPONENTS@)
foreach(_@NAME@_key @FEATURES@)
  list(APPEND _@NAME@_has ${@NAME@_${_@NAME@_key}})
endforeach()
string(TOUPPER "${_@NAME@_has}" _@NAME@_upper_has)
foreach(_@NAME@_part IN LISTS _@NAME@_has _@NAME@_upper_has)
  set(@NAME@_${_@NAME@_part}_FOUND TRUE)
endforeach()
foreach(_@NAME@_part IN LISTS @NAME@_FIND_COMPONENTS)
  string(TOUPPER "${_@NAME@_part}" _@NAME@_upper)
  set(@NAME@_${_@NAME@_part}_FOUND FALSE)
  if(_@NAME@_upper IN_LIST _@NAME@_upper_has)
    set(@NAME@_${_@NAME@_part}_FOUND TRUE)
  elseif(@NAME@_FIND_REQUIRED_${_@NAME@_part})
    list(JOIN _@NAME@_has ", " _@NAME@_has)
    set(@NAME@_FOUND FALSE)
    set(@NAME@_NOT_FOUND_MESSAGE "@NAME@ lacks ${_@NAME@_part}; it has: ${_@NAME@_has}")
    return()
  endif()
endforeach()

set(_@NAME@_languages "")
foreach(_@NAME@_language C CXX Fortran)
  if(CMAKE_${_@NAME@_language}_COMPILER_LOADED)
    list(APPEND _@NAME@_languages ${_@NAME@_language})
  endif()
endforeach()

@DEPENDENCIES@

set(_@NAME@_new "")
@TARGETS@

# This one build serves each configuration, whatever the project maps them to.
foreach(_@NAME@_configuration IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
  string(TOUPPER "MAP_IMPORTED_CONFIG_${_@NAME@_configuration}" _@NAME@_key)
  set_property(TARGET ${_@NAME@_new} PROPERTY ${_@NAME@_key})
endforeach()

@STATED_VARIABLES@

@STANDARD@

@HELPERS@
