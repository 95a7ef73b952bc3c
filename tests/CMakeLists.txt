tercel_require_package(GTest "libgtest-dev libgmock-dev")

add_executable(tercel_tests)
tercel_configure_target(tercel_tests)
tercel_add_folders(tercel_tests support base tensor graph formats kernels ops optimize runtime c_api)
target_include_directories(tercel_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tercel_tests PRIVATE tercel protozero fmt::fmt hwy::hwy GTest::gmock GTest::gtest_main)
if(TARGET tercel_toolkit)
  target_link_libraries(tercel_tests PRIVATE tercel_toolkit libzip)
else()
  set_source_files_properties(formats/arrays_test.cpp formats/data_set_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
set_property(SOURCE tensor/vectors_test.cpp PROPERTY
  COMPILE_DEFINITIONS TERCEL_TENSOR_VECTORS="${CMAKE_CURRENT_SOURCE_DIR}/tensor/vectors.txt")
# Tests spend their time in the library, and compile several times faster unoptimised.
target_compile_options(tercel_tests PRIVATE -O0)

add_test(NAME tercel_tests COMMAND tercel_tests --gtest_brief=1)

if(CMAKE_CROSSCOMPILING)
  add_subdirectory(arm)
endif()
