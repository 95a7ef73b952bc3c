# Generates the list of the code generator's emitters. Run as a script, this file writes it.
function(tercel_add_emitter_list target)
  file(GLOB emitters CONFIGURE_DEPENDS codegen/emitters/*.cpp)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/codegen_emitters.cpp)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${emitters}" -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${emitters} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# add_all_emitters() calls add_<name>_emitters() for each emitters/<name>.cpp that defines it.
function(tercel_write_emitters)
  foreach(source IN LISTS SOURCES)
    cmake_path(GET source STEM name)
    file(STRINGS ${source} definition REGEX "^void add_${name}_emitters\\(")
    if(NOT definition STREQUAL "")
      string(APPEND declarations "void add_${name}_emitters(EmitterTable& table);\n")
      string(APPEND calls "  add_${name}_emitters(table);\n")
    endif()
  endforeach()
  file(WRITE ${OUTPUT} "namespace tercel {
class EmitterTable;
${declarations}
void add_all_emitters([[maybe_unused]] EmitterTable& table) {
${calls}}
}
")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  tercel_write_emitters()
endif()
