# Defines the target tercel_hdf5. FindHDF5 is not used, because it needs a C compiler.
find_path(hdf5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial)
find_library(hdf5_LIBRARY NAMES hdf5_serial hdf5)
if(NOT hdf5_INCLUDE_DIR OR NOT hdf5_LIBRARY)
  message(FATAL_ERROR "HDF5 was not found. On Debian or Ubuntu: apt install libhdf5-dev")
endif()

# Debian's shared library loads curl, TLS and some thirty others at each start, and its archive needs none of
# them. The archive is not position-independent, so only programs get it.
find_library(hdf5_ARCHIVE libhdf5_serial.a)
set(hdf5_static ${hdf5_ARCHIVE} sz z m ${CMAKE_DL_LIBS} pthread)
if(hdf5_ARCHIVE)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${hdf5_INCLUDE_DIR})
  set(CMAKE_REQUIRED_LIBRARIES ${hdf5_static})
  check_cxx_source_compiles("#include <hdf5.h>\nint main() { return H5Fopen(\"\", 0, 0) < 0; }" hdf5_ARCHIVE_LINKS)
  unset(CMAKE_REQUIRED_INCLUDES)
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()

add_library(tercel_hdf5 INTERFACE IMPORTED GLOBAL)
target_include_directories(tercel_hdf5 INTERFACE ${hdf5_INCLUDE_DIR})
set(hdf5_is_static $<AND:$<BOOL:${hdf5_ARCHIVE_LINKS}>,$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>)
foreach(library IN LISTS hdf5_static)
  target_link_libraries(tercel_hdf5 INTERFACE $<${hdf5_is_static}:${library}>)
endforeach()
target_link_libraries(tercel_hdf5 INTERFACE $<$<NOT:${hdf5_is_static}>:${hdf5_LIBRARY}>)
