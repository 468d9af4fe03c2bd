add_subdirectory(kit)

# kiln_add_backend(NAME [LIBRARIES ...]) builds the current folder's C files as the objects
# kiln-NAME-objects and the plugin lib/kiln/libkiln-NAME.so.
function(kiln_add_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_library(kiln-${name}-objects OBJECT ${sources})
  target_link_libraries(kiln-${name}-objects PUBLIC kiln-kit ${arg_LIBRARIES})
  add_library(kiln-${name} MODULE)
  target_link_libraries(kiln-${name} PRIVATE kiln-${name}-objects)
  target_link_options(kiln-${name} PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
  set_target_properties(kiln-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kiln)
endfunction()

foreach(backend IN LISTS KILN_BACKENDS)
  if(NOT backend IN_LIST kiln_all_backends)
    message(FATAL_ERROR "KILN_BACKENDS has \"${backend}\"; the choices are ${kiln_all_backends}")
  endif()
  add_subdirectory(${backend})
endforeach()
