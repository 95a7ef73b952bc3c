# All that an application needs to run ONNX models: no HDF5, SQLite, zip, JSON or codec.
add_library(tercel STATIC)
add_library(tercel::tercel ALIAS tercel)
add_library(tercel::static ALIAS tercel)
tercel_configure_target(tercel)
tercel_add_folders(tercel base tensor graph formats/onnx formats/onnx_text formats/model kernels ops steps optimize runtime
  profile/measure c_api)
set_property(SOURCE c_api/version.cpp PROPERTY COMPILE_DEFINITIONS TERCEL_VERSION="${PROJECT_VERSION}")
tercel_add_registrations(tercel register_all_operators OpRegistry register_NAME ops/*/*.cpp)
target_include_directories(tercel PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tercel PRIVATE Threads::Threads ${tercel_fmt} hwy::hwy "$<BUILD_INTERFACE:protozero;fast_float>")
include(${PROJECT_SOURCE_DIR}/cmake/kernel_options.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/shared_library.cmake)

# What the command needs beyond that. An application that only runs models needs none of its libraries.
if(TERCEL_BUILD_TOOLKIT)
  add_library(tercel_toolkit STATIC)
  add_library(tercel::toolkit ALIAS tercel_toolkit)
  tercel_configure_target(tercel_toolkit)
  tercel_add_folders(tercel_toolkit formats/arrays formats/dataset formats/hdf5 formats/json
    formats/keras formats/keras_lite formats/recording formats/tflite streaming eval quantize compare jobs)
  tercel_add_folders(tercel_toolkit WIDE import codegen profile EXCEPT profile/measure)
  tercel_add_registrations(tercel_toolkit add_all_emitters EmitterTable add_NAME_emitters codegen/emitters/*.cpp)
  tercel_add_registrations(tercel_toolkit add_all_tflite_operators TfliteTable add_tflite_NAME import/tflite/operators/*.cpp)
  tercel_embed_files(tercel_toolkit embedded_kernel codegen/kernels/*.c)
  tercel_embed_files(tercel_toolkit embedded_page_file profile/html/*.html profile/html/*.css profile/html/*.js)
  # Only FlatBuffers' headers are used. With this on, they need its library to read numbers from text.
  target_compile_definitions(tercel_toolkit PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
  list(TRANSFORM tercel_codecs PREPEND lib OUTPUT_VARIABLE codec_targets)
  target_link_libraries(tercel_toolkit PUBLIC tercel
    PRIVATE ${tercel_fmt} "$<BUILD_INTERFACE:flatbuffers_headers;libzip;${codec_targets};nlohmann_json::nlohmann_json>"
            Threads::Threads $<BUILD_INTERFACE:fast_float> SQLite::SQLite3 ZLIB::ZLIB)
endif()

if(TERCEL_BUILD_CLI)
  add_subdirectory(cli)
endif()
