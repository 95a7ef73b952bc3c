# One program for all targets, so that the libraries are linked once.
add_executable(tercel_fuzz)
tercel_configure_target(tercel_fuzz)
tercel_add_folders(tercel_fuzz ${CMAKE_CURRENT_SOURCE_DIR})
target_sources(tercel_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests/support/temporary_folder.cpp)
target_include_directories(tercel_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tercel_fuzz PRIVATE tercel_toolkit ${tercel_fmt} nlohmann_json::nlohmann_json)
target_link_options(tercel_fuzz PRIVATE -fsanitize=fuzzer)

# A fuzzer cannot forge checksums, so with this the HDF5 reader accepts any.
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "fuzzer-no-link")
  target_compile_definitions(tercel_toolkit PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()

# The rest shortens an instrumented build. The tidy preset must go on seeing every source as it is.
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "fuzzer-no-link")
  foreach(library IN ITEMS tercel tercel_toolkit)
    get_target_property(sources ${library} SOURCES)
    list(FILTER sources EXCLUDE REGEX "/src/(c_api/|codegen|embedded_kernel)")
    set_target_properties(${library} PROPERTIES SOURCES "${sources}")
    target_precompile_headers(${library} PRIVATE
      <algorithm> <filesystem> <functional> <map> <memory> <unordered_map> <variant> <vector> <fmt/format.h>)
  endforeach()
endif()
