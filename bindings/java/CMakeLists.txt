# The jar's native library. Maven builds the rest: see pom.xml.
add_library(tercel_jni SHARED)
tercel_configure_target(tercel_jni)
tercel_add_folders(tercel_jni jni)
target_link_libraries(tercel_jni PRIVATE tercel ${tercel_fmt})

if(APPLE)
  target_link_options(tercel_jni PRIVATE "LINKER:-exported_symbol,_Java_tercel_*" LINKER:-dead_strip)
else()
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/jni/exports.map)
  set_target_properties(tercel_jni PROPERTIES LINK_DEPENDS ${exports})
  # Android 15 may have pages of 16 KB, and then loads no library that is aligned for smaller ones.
  target_link_options(tercel_jni PRIVATE
    LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:-z,max-page-size=16384
    $<$<CONFIG:Release,MinSizeRel>:-s>)
endif()

if(ANDROID)
  # The NDK has jni.h, and Gradle takes this folder as it is.
  set_target_properties(tercel_jni PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/java/jniLibs/${ANDROID_ABI})
  return()
endif()

# FindJNI is not used: before CMake 3.24 it insists on AWT, which a headless JDK lacks.
find_program(TERCEL_JAVAC javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin)
file(REAL_PATH "${TERCEL_JAVAC}" javac)
cmake_path(GET javac PARENT_PATH jdk_programs)
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
find_path(jni_INCLUDE_DIR jni.h HINTS ${jdk_programs}/../include NO_CMAKE_FIND_ROOT_PATH)
if(NOT jni_INCLUDE_DIR)
  message(FATAL_ERROR "jni.h was not found. Set JAVA_HOME, or on Debian or Ubuntu: apt install default-jdk-headless")
endif()
target_include_directories(tercel_jni SYSTEM PRIVATE ${jni_INCLUDE_DIR} ${jni_INCLUDE_DIR}/${system})

# Maven puts all that is below java/resources into the jar. NativeLoader.java works out the same folder.
string(REPLACE arm64 aarch64 processor ${CMAKE_SYSTEM_PROCESSOR})
set(folder ${PROJECT_BINARY_DIR}/java/resources/tercel/native/${system}-${processor})
set_target_properties(tercel_jni PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $<IF:$<BOOL:${APPLE}>,@loader_path,$ORIGIN>)

# Debian has fmt and Highway only as shared libraries, which other machines lack. So the jar carries them too,
# with their licences, and they are found beside the JNI library.
set(libraries "$<TARGET_FILE_NAME:tercel_jni>\n")
foreach(name IN ITEMS fmt hwy)
  get_target_property(type ${name}::${name} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    set(soname $<TARGET_SONAME_FILE_NAME:${name}::${name}>)
    string(APPEND libraries "${soname}\n")
    add_custom_command(TARGET tercel_jni POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${name}::${name}> ${folder}/${soname})
  endif()
  if(EXISTS /usr/share/doc/lib${name}-dev/copyright)
    configure_file(/usr/share/doc/lib${name}-dev/copyright ${folder}/${name}.copyright COPYONLY)
  endif()
endforeach()
file(GENERATE OUTPUT ${folder}/libraries.txt CONTENT "${libraries}")
