tercel_require_header(cli11 CLI/CLI.hpp libcli11-dev)

add_executable(tercel_cli)
tercel_configure_target(tercel_cli)
tercel_add_folders(tercel_cli ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tercel_cli PRIVATE tercel_toolkit ${tercel_fmt} cli11 fast_float)
target_compile_definitions(tercel_cli PRIVATE TERCEL_VERSION="${PROJECT_VERSION}")
if(NOT APPLE)
  target_link_options(tercel_cli PRIVATE LINKER:--gc-sections)
endif()
set_target_properties(tercel_cli PROPERTIES OUTPUT_NAME tercel)

# CLI11 is slow to optimise, and runs once.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
