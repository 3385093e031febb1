if(CMAKE_VERSION VERSION_LESS 3.25)
  set(kiln_FOUND FALSE)
  set(kiln_NOT_FOUND_MESSAGE "kiln needs CMake 3.25 or later, and this is ${CMAKE_VERSION}")
  return()
endif()

# The functions keep these policies, whatever version the project asks for.
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/kilnTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KilnAddProgram.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KilnAddSelftest.cmake)
