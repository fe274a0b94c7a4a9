# The development build, driven by cmake-js. Releases and source installs use binding.gyp.
cmake_minimum_required(VERSION 4.4)
project(visual_words C CXX)

foreach(list sources includes defines cflags cxxflags ldflags)
  execute_process(
    COMMAND node scripts/build-config.cjs ${list}
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
    OUTPUT_VARIABLE words
    COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(${list} UNIX_COMMAND "${words}")
endforeach()

execute_process(
  COMMAND node scripts/build-config.cjs exports "${CMAKE_SOURCE_DIR}"
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  OUTPUT_VARIABLE exports
  OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)

add_library(visual_words SHARED ${sources} ${CMAKE_JS_SRC})
set_target_properties(visual_words PROPERTIES PREFIX "" SUFFIX ".node")
target_include_directories(visual_words PRIVATE ${includes} ${CMAKE_JS_INC})
target_compile_definitions(visual_words PRIVATE ${defines})
target_compile_options(visual_words PRIVATE "$<$<COMPILE_LANGUAGE:C>:${cflags}>"
                                            "$<$<COMPILE_LANGUAGE:CXX>:${cxxflags}>")
target_link_options(visual_words PRIVATE ${ldflags} "${exports}")
target_link_libraries(visual_words PRIVATE ${CMAKE_JS_LIB})

# Programs of the core alone: see scripts/sanitize.sh and bench/speed/kernels.mts.
list(FILTER sources INCLUDE REGEX "native/(algebra|features|image|matching|matching/geometry|retrieval|runtime|simd|vocabulary)/[^/]+$")
foreach(main fuzz/parsers.cc bench/kernels.cc)
  get_filename_component(program ${main} NAME_WE)
  add_executable(${program} EXCLUDE_FROM_ALL ${main} ${sources})
  target_include_directories(${program} PRIVATE ${includes})
  target_compile_definitions(${program} PRIVATE ${defines})
  target_compile_options(${program} PRIVATE ${cxxflags})
  target_link_options(${program} PRIVATE ${ldflags})
endforeach()
target_link_options(parsers PRIVATE -fsanitize=fuzzer)

# Has the list of sources read again when a file is added.
file(GLOB watched CONFIGURE_DEPENDS native/*/*.cc native/*/*/*.cc)
