find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module NumPy)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python extension needs Python 3.10 or newer with its headers (apt install python3-dev), "
                      "NumPy and nanobind (pip install -r tests/requirements.txt). "
                      "To build without it, pass -DTERCEL_BUILD_PYTHON=OFF.")
endif()

# NOMINSIZE: a call on a tiny model spends as long here as in the engine.
# NB_DOMAIN: it keeps our translation of exceptions away from other nanobind modules.
nanobind_add_module(tercel_python NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN tercel
                    arrays.cpp data_sets.cpp errors.cpp gil.cpp jobs.cpp keras_lite.cpp module.cpp session.cpp
                    profiles.cpp runner.cpp sources.cpp text.cpp values.cpp)
tercel_configure_target(tercel_python)
target_link_libraries(tercel_python PRIVATE tercel_toolkit ${tercel_fmt} Python::NumPy)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Unexported, the engine cannot clash with another copy in the process, and its calls skip the PLT.
  target_link_options(tercel_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

set(package_dir ${PROJECT_BINARY_DIR}/python/tercel)
set_target_properties(tercel_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package_dir} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# The build folder holds an importable package. Its Python files are links, so an edit needs no rebuild.
file(MAKE_DIRECTORY ${package_dir}/keras_lite ${package_dir}/ort/capi)
set(package_source ${CMAKE_CURRENT_SOURCE_DIR}/tercel)
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${package_source} tercel/*.py tercel/*.pyi tercel/py.typed)
foreach(name IN LISTS package_files)
  file(CREATE_LINK ${package_source}/${name} ${package_dir}/${name} SYMBOLIC)
endforeach()

target_compile_definitions(tercel_python PRIVATE TERCEL_PYTHON_VERSION="${PROJECT_VERSION}")

if(TERCEL_BUILD_TESTS)
  target_sources(tercel_python PRIVATE ${PROJECT_SOURCE_DIR}/tests/hooks/python_hooks.cpp)
  target_include_directories(tercel_python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(tercel_python PRIVATE TERCEL_TEST_HOOKS)
endif()

if(SKBUILD)
  install(TARGETS tercel_python LIBRARY DESTINATION tercel COMPONENT python)
  if(TARGET tercel_cli)
    install(TARGETS tercel_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  endif()
endif()
