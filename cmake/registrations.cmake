# Generates `void tercel::<function>(<table>&)`. For each file of `glob` that has no header, it calls `each`, with the
# file's name in place of NAME. Static initialisers would need no list, but a linker drops them from a static library.
function(tercel_add_registrations target function table each glob)
  file(GLOB sources CONFIGURE_DEPENDS ${glob})
  set(declarations "")
  set(calls "")
  foreach(source IN LISTS sources)
    cmake_path(REPLACE_EXTENSION source .h OUTPUT_VARIABLE header)
    if(NOT EXISTS ${header})
      cmake_path(GET source STEM name)
      string(REPLACE NAME ${name} callee ${each})
      string(APPEND declarations "void ${callee}(${table}& table);\n")
      string(APPEND calls "  ${callee}(table);\n")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT ${function}.cpp CONTENT "namespace tercel {
class ${table};
${declarations}
void ${function}(${table}& table) {  // NOLINT(readability-function-size)
${calls}}
}
")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()
