# The runtime as a shared library, from the static one's objects.
add_library(tercel_shared SHARED $<TARGET_OBJECTS:tercel>)
add_library(tercel::shared ALIAS tercel_shared)
target_compile_features(tercel_shared INTERFACE cxx_std_20)
target_include_directories(tercel_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tercel_shared PRIVATE Threads::Threads ${tercel_fmt} hwy::hwy)

# The layout of the C++ classes may change with the minor version.
set_target_properties(tercel_shared PROPERTIES
  OUTPUT_NAME tercel
  LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(NOT TERCEL_INSTALL)
  set_target_properties(tercel_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(NOT APPLE)
  set(exports ${PROJECT_SOURCE_DIR}/src/exports.map)
  set_target_properties(tercel_shared PROPERTIES LINK_DEPENDS ${exports})
  # -Bsymbolic-functions: calls within the library skip the PLT.
  target_link_options(tercel_shared PRIVATE
    LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:-Bsymbolic-functions)
  include(CheckLinkerFlag)
  check_linker_flag(CXX "LINKER:--fatal-warnings,-z,pack-relative-relocs" TERCEL_PACKS_RELOCATIONS)
  if(TERCEL_PACKS_RELOCATIONS)
    target_link_options(tercel_shared PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
endif()
