# The libraries that Weir is built on. `./dev` installs them from Debian.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(CAPNP REQUIRED IMPORTED_TARGET capnp)
pkg_check_modules(HWY REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(LMDB REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

# These are loaded when a job first needs them, so only their headers count here.
pkg_check_modules(CLIENTS REQUIRED libcurl libpq rdkafka)

# Only `weir node` needs these, so they are linked statically and cost `weir run` nothing to load. libbacktrace comes
# with GCC, in a folder that other compilers and the linter do not search.
find_library(YAML_CPP libyaml-cpp.a REQUIRED)
find_library(ZOOKEEPER libzookeeper_mt.a REQUIRED)
find_library(BACKTRACE libbacktrace.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
cmake_path(REPLACE_FILENAME BACKTRACE include/backtrace.h OUTPUT_VARIABLE BACKTRACE_HEADER)

# The same goes for `weir sql` and its line editor.
foreach(name edit tinfo bsd md)
  find_library(LINE_EDITOR_${name} lib${name}.a REQUIRED)
  list(APPEND LINE_EDITOR ${LINE_EDITOR_${name}})
endforeach()

# And for the XML of S3 and Hadoop.
find_library(PUGIXML libpugixml.a REQUIRED)

find_library(CAF_CORE caf_core REQUIRED)
find_library(CAF_IO caf_io REQUIRED)
find_library(CCTZ cctz REQUIRED)
find_library(DEFLATE deflate REQUIRED)
find_library(MIMALLOC mimalloc REQUIRED)
find_library(UNISTRING unistring REQUIRED)
find_program(CAPNP_COMPILER capnp REQUIRED)
