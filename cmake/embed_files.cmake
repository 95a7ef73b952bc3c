# Compiles text files into a target, as `std::string_view tercel::<function>(std::string_view file)`, which takes a
# file's name without its folder, and returns its text or nothing. Run as a script, this file writes that function.
function(tercel_embed_files target function)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} "-DFILES=${files}" -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(file IN LISTS FILES)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND cases "  if (file == \"${name}\") return R\"embedded(${text})embedded\";\n")
  endforeach()
  file(WRITE ${OUTPUT} "#include <string_view>
namespace tercel {
std::string_view ${FUNCTION}(std::string_view file) {
${cases}  return {};
}
}
")
endif()
