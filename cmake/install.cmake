# What `cmake --install` and CPack deliver. No installed file names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tercel)

install(DIRECTORY include/tercel TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

# Each library has a file of its own, so that a user needs the dependencies only of those that they ask for.
function(tercel_install_library target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT tercel-${name} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT tercel-${name} NAMESPACE tercel:: DESTINATION ${package_dir})
endfunction()

tercel_install_library(tercel_shared shared)
tercel_install_library(tercel static)
if(TARGET tercel_toolkit)
  tercel_install_library(tercel_toolkit toolkit)
  install(FILES cmake/codecs.cmake DESTINATION ${package_dir})
endif()

write_basic_package_version_file(tercel-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tercel-config.cmake ${PROJECT_BINARY_DIR}/tercel-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# A C compiler does not link the C++ library by itself.
set(pc_cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER pc_cxx_libraries INCLUDE REGEX "^((std)?c\\+\\+.*|m)$")
list(JOIN pc_cxx_libraries " -l" pc_cxx_libraries)
configure_file(cmake/tercel.pc.in tercel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tercel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

function(tercel_install_completion shell folder name)
  install(FILES ${PROJECT_BINARY_DIR}/completion.${shell} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()

if(TARGET tercel_cli)
  install(TARGETS tercel_cli)
endif()
# The command prints its own completion scripts, which a cross build cannot have it do.
if(TARGET tercel_cli AND NOT CMAKE_CROSSCOMPILING)
  foreach(shell IN ITEMS bash fish zsh)
    add_custom_command(OUTPUT completion.${shell}
      COMMAND tercel_cli --completion ${shell} > completion.${shell} DEPENDS tercel_cli)
  endforeach()
  add_custom_target(tercel_completion ALL DEPENDS completion.bash completion.fish completion.zsh)
  tercel_install_completion(bash bash-completion/completions tercel)
  tercel_install_completion(fish fish/vendor_completions.d tercel.fish)
  tercel_install_completion(zsh zsh/site-functions _tercel)
  if(EXISTS /etc/debian_version)
    tercel_install_completion(zsh zsh/vendor-completions _tercel) # Under /usr, Debian's zsh looks only here.
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Tercel maintainers")
  set(CPACK_PACKAGE_DESCRIPTION "The tercel command, the C and C++ libraries, and their headers.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
  # To link the static libraries.
  string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS libfmt-dev libhwy-dev libsqlite3-dev libzip-dev zlib1g-dev
    ${tercel_codec_packages})
  include(CPack)
endif()
