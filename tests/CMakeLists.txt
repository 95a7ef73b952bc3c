tercel_require_package(GTest "libgtest-dev libgmock-dev")

# The arguments after its name are folders of tests.
function(tercel_add_test_program name)
  add_executable(${name})
  tercel_configure_target(${name})
  tercel_add_folders(${name} support ${ARGN})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE tercel protozero ${tercel_fmt} hwy::hwy GTest::gmock GTest::gtest_main)
  # Tests spend their time in the library, and compile several times faster unoptimised.
  target_compile_options(${name} PRIVATE -O0)
endfunction()

tercel_add_test_program(tercel_tests base tensor graph formats kernels ops steps optimize import runtime c_api threads)
if(TARGET tercel_toolkit)
  target_link_libraries(tercel_tests PRIVATE tercel_toolkit libzip)
else()
  set_source_files_properties(formats/arrays_test.cpp formats/data_set_test.cpp import/graph_builder_test.cpp
    PROPERTIES HEADER_FILE_ONLY ON)
endif()
set_property(SOURCE tensor/vectors_test.cpp PROPERTY
  COMPILE_DEFINITIONS TERCEL_TENSOR_VECTORS="${CMAKE_CURRENT_SOURCE_DIR}/tensor/vectors.txt")

foreach(shard 0 1)
  add_test(NAME tercel_tests_${shard} COMMAND tercel_tests --gtest_brief=1)
  set_property(TEST tercel_tests_${shard} PROPERTY ENVIRONMENT GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=${shard})
endforeach()

# TSan has nothing to find in the other tests, and these need no toolkit.
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=thread")
  tercel_add_test_program(tercel_thread_tests threads)
endif()

if(CMAKE_CROSSCOMPILING)
  add_subdirectory(arm)
endif()
