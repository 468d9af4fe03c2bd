cmake_policy(VERSION 3.21)

# kiln_embed_kernels(TARGET FILE.cl... [OPTIONS ...] [CHECK_OPTIONS ...] [INCLUDE_DIRECTORIES ...])
#
# Checks each file at build time, and gives TARGET a header for it: blur.cl becomes "blur_cl.h",
# whose blur_cl() returns a kiln_program_desc with the source, its includes and OPTIONS.
# CHECK_OPTIONS stand in for those that the program adds at run time, such as -DN=4.
function(kiln_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;CHECK_OPTIONS;INCLUDE_DIRECTORIES")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kiln_embed_kernels(${target}) needs a .cl file")
  endif()
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}-kernels)
  file(MAKE_DIRECTORY ${output})
  # Paths are embedded and show in messages, so they are made relative to this source folder.
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    cmake_path(RELATIVE_PATH folder)
    list(APPEND arg_OPTIONS -I${folder})
  endforeach()
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    cmake_path(GET source FILENAME name)
    string(MAKE_C_IDENTIFIER ${name} name)
    set(header ${output}/${name}.h)
    get_target_property(sources ${target} SOURCES)
    if(header IN_LIST sources)
      message(FATAL_ERROR "kiln_embed_kernels(${target}): two files would both be ${name}.h")
    endif()
    add_custom_command(OUTPUT ${header}
      COMMAND Kiln::embed ${relative} ${name} ${header} ${header}.d
              ${arg_OPTIONS} -- ${arg_CHECK_OPTIONS}
      DEPENDS Kiln::embed ${source}
      DEPFILE ${header}.d
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      COMMENT "Checking and embedding ${relative}"
      VERBATIM)
    target_sources(${target} PRIVATE ${header})
  endforeach()
  target_include_directories(${target} PRIVATE ${output})
endfunction()
