# Generates the two lists that the code generator needs: of its emitters, and of its kernels with their text.
# Run as a script, this file writes one of them.
function(tercel_add_codegen_lists target)
  file(GLOB emitters CONFIGURE_DEPENDS codegen/emitters/*.cpp)
  file(GLOB kernels CONFIGURE_DEPENDS codegen/kernels/*.c)
  foreach(list IN ITEMS emitters kernels)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/codegen_${list}.cpp)
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DLIST=${list} "-DSOURCES=${${list}}" -DOUTPUT=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${${list}} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endforeach()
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

function(tercel_write_kernels)
  foreach(source IN LISTS SOURCES)
    cmake_path(GET source FILENAME name)
    file(READ ${source} text)
    string(APPEND cases "  if (file == \"${name}\") return R\"kernel(${text})kernel\";\n")
  endforeach()
  file(WRITE ${OUTPUT} "#include <string_view>
namespace tercel {
std::string_view embedded_kernel(std::string_view file) {  // NOLINT(readability-function-size)
${cases}  return {};
}
}
")
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  cmake_language(CALL tercel_write_${LIST})
endif()
