cmake_minimum_required(VERSION 3.22)

# -O3 makes Tercel larger and slower to compile, and its kernels are vectorised by hand.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "The C++ compiler's flags in a release build")
endif()

project(tercel VERSION 0.1.0 DESCRIPTION "A fast, small inference engine for ONNX models" LANGUAGES CXX)

option(TERCEL_BUILD_CLI "Build the tercel command" ${PROJECT_IS_TOP_LEVEL})
option(TERCEL_BUILD_TOOLKIT "Build tercel::toolkit even if nothing else here needs it" OFF)
option(TERCEL_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(TERCEL_BUILD_TESTS "Build the tests" OFF)
option(TERCEL_BUILD_PYTHON "Build the Python extension" OFF)
option(TERCEL_BUILD_FUZZER "Build the fuzzer, which needs Clang and the toolkit" OFF)
option(TERCEL_BUILD_JAVA "Build the JNI library for the jar" OFF)
option(TERCEL_INSTALL "Install the libraries, the headers and the command" ${PROJECT_IS_TOP_LEVEL})
option(TERCEL_WARNINGS_AS_ERRORS "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

# Several times quicker to compile. Not being in the cache, it does not reach a parent project.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

# A wheel takes its files from bindings/python.
if(SKBUILD)
  set(TERCEL_INSTALL OFF)
endif()

include(cmake/embed_files.cmake)
include(cmake/helpers.cmake)
include(cmake/registrations.cmake)

tercel_require_package(Threads libc6-dev)
include(cmake/fmt.cmake)
tercel_require_package(hwy libhwy-dev)
tercel_require_header(protozero protozero/pbf_reader.hpp libprotozero-dev)
tercel_require_header(fast_float fast_float/fast_float.h libfast-float-dev)
# A cross build tests only the runtime, unless it has the toolkit for another reason.
if(TERCEL_BUILD_TOOLKIT OR TERCEL_BUILD_CLI OR TERCEL_BUILD_PYTHON OR (TERCEL_BUILD_TESTS AND NOT CMAKE_CROSSCOMPILING))
  # Debian's CMake package for libzip fails unless libzip's command-line tools are installed too.
  tercel_require_library(libzip zip.h zip libzip-dev)
  include(cmake/codecs.cmake)
  foreach(name header package IN ZIP_LISTS tercel_codecs tercel_codec_headers tercel_codec_packages)
    tercel_require_library(lib${name} ${header} ${name} ${package})
  endforeach()
  tercel_require_header(flatbuffers_headers flatbuffers/flexbuffers.h libflatbuffers-dev)
  tercel_require_package(nlohmann_json nlohmann-json3-dev)
  tercel_require_package(SQLite3 libsqlite3-dev)
  tercel_require_package(ZLIB zlib1g-dev)
  set(TERCEL_BUILD_TOOLKIT ON)
endif()

add_subdirectory(src)

if(TERCEL_BUILD_EXAMPLES AND NOT SKBUILD)
  add_subdirectory(examples)
endif()

if(TERCEL_BUILD_PYTHON)
  add_subdirectory(bindings/python)
endif()

if(TERCEL_BUILD_JAVA)
  add_subdirectory(bindings/java)
endif()

if(TERCEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(bench)
  endif()
endif()

if(TERCEL_BUILD_FUZZER)
  add_subdirectory(fuzz)
endif()

if(TERCEL_INSTALL)
  include(cmake/install.cmake)
endif()
