# Kiln::static and Kiln::static-BACKEND, for programs that ship as one file.

# Joins object libraries into one object whose hidden names are local, so that they clash neither
# with the program's names nor with another backend's, and archives it as `library`.
function(kiln_add_sealed_library library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OBJECTS;OBJCOPY")
  set(sealed ${PROJECT_BINARY_DIR}/CMakeFiles/${library}.o)
  list(TRANSFORM arg_OBJECTS REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_custom_command(OUTPUT ${sealed}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${sealed} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${arg_OBJCOPY} ${sealed}
    DEPENDS ${arg_OBJECTS} ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${library} STATIC ${sealed})
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE C)
endfunction()

kiln_add_sealed_library(kiln-static OBJECTS kiln-core)
add_library(Kiln::static ALIAS kiln-static)
set_target_properties(kiln-static PROPERTIES EXPORT_NAME static)
target_include_directories(kiln-static INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(kiln-static PUBLIC kiln-plugin-api PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
# The cache tells builds apart by this id.
target_link_options(kiln-static INTERFACE LINKER:--build-id)

add_library(kiln-register OBJECT cmake/package/register_backend.c)
target_include_directories(kiln-register PRIVATE core/include plugin-api)

foreach(backend IN LISTS KILN_BACKENDS)
  set(library kiln-static-${backend})
  kiln_add_sealed_library(${library} OBJECTS kiln-${backend}-objects kiln-register
    OBJCOPY --redefine-sym kiln_plugin_entry=kiln_plugin_entry_${backend})
  add_library(Kiln::static-${backend} ALIAS ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME static-${backend})
  target_link_libraries(${library} PUBLIC kiln-static PRIVATE kiln-kit)
  target_link_options(${library} INTERFACE LINKER:--undefined=kiln_plugin_entry_${backend})
endforeach()
