# Finds a CMake package, or stops with the name of the Debian package that provides it.
macro(tercel_require_package name debian_package)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "${name} was not found. On Debian or Ubuntu: apt install ${debian_package}")
  endif()
endmacro()

# The same for a header-only library that ships no CMake package. A parent project may have its own.
function(tercel_require_header target header debian_package)
  if(TARGET ${target})
    return()
  endif()
  find_path(${target}_INCLUDE_DIR ${header})
  if(NOT ${target}_INCLUDE_DIR)
    message(FATAL_ERROR "${header} was not found. On Debian or Ubuntu: apt install ${debian_package}")
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
endfunction()

# The same for a compiled library whose CMake package is missing or broken.
function(tercel_require_library target header library debian_package)
  if(TARGET ${target})
    return()
  endif()
  tercel_require_header(${target} ${header} ${debian_package})
  find_library(${target}_LIBRARY ${library})
  if(NOT ${target}_LIBRARY)
    message(FATAL_ERROR "lib${library} was not found. On Debian or Ubuntu: apt install ${debian_package}")
  endif()
  target_link_libraries(${target} INTERFACE ${${target}_LIBRARY})
endfunction()

# Adds the .cpp files below each folder to a target, so that a new file needs no line in a list. A unity
# build joins the files of each folder, so that a new one makes no other folder compile again.
# With WIDE or TERCEL_WIDE_UNITY it joins their subfolders too, which saves a third of a whole build.
# The files in a folder after EXCEPT are left out.
function(tercel_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg WIDE "" EXCEPT)
  foreach(folder IN LISTS arg_UNPARSED_ARGUMENTS)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH parent)
      cmake_path(RELATIVE_PATH parent OUTPUT_VARIABLE from_here)
      if(from_here IN_LIST arg_EXCEPT)
        continue()
      endif()
      target_sources(${target} PRIVATE ${source})
      cmake_path(RELATIVE_PATH parent BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      if(arg_WIDE OR TERCEL_WIDE_UNITY)
        string(REGEX MATCH "^(src/[^/]+|[^/]+)" parent ${parent})
      endif()
      string(MAKE_C_IDENTIFIER ${parent} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# The language level, warnings and include path that all of the project's targets share.
function(tercel_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual
    -Wno-missing-field-initializers # designated initialisers leave out members on purpose
    $<$<BOOL:${TERCEL_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict) # It misfires inside std::string.
  endif()
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
                                             CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -ffunction-sections -fdata-sections)
endfunction()
