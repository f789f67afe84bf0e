cmake_minimum_required(VERSION 3.25)
file(STRINGS weir/version.hpp version_line REGEX "version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(Weir VERSION ${version} DESCRIPTION "A stream processor on the C++ Actor Framework" LANGUAGES CXX)

option(WEIR_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Unity.cmake)
include(cmake/WeirJob.cmake)

add_subdirectory(weir lib)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
  add_subdirectory(deploy/debian)
endif()

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
