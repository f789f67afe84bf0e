cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type")
project(@NAME@ LANGUAGES CXX)

set(WEIR_GIT_URL "" CACHE STRING "Build Weir from this repository, and not use the installed one")
set(WEIR_GIT_TAG HEAD CACHE STRING "The tag or commit of WEIR_GIT_URL")
if(WEIR_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Weir GIT_REPOSITORY ${WEIR_GIT_URL} GIT_TAG ${WEIR_GIT_TAG})
  FetchContent_MakeAvailable(Weir)
else()
  find_package(Weir @VERSION@ REQUIRED)
endif()

weir_add_job(job job.cpp)
set_target_properties(job PROPERTIES OUTPUT_NAME @NAME@)

enable_testing()
find_package(Catch2 2 REQUIRED)
add_executable(job_test job_test.cpp)
target_link_libraries(job_test PRIVATE Weir::testkit Catch2::Catch2WithMain)
target_compile_options(job_test PRIVATE -O0) # optimising a test takes longer than it saves

# The harness checks what the job computes, and the simulator that it does so exactly once, whatever fails.
add_test(NAME harness COMMAND job_test)
add_test(NAME simulator COMMAND Weir::weir simulate $<TARGET_FILE:job> -D execution.runtime-mode=streaming
                                -- --input ${PROJECT_SOURCE_DIR}/data/readings.csv --output out)
