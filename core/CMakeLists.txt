find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The core as objects, from which both libraries are made.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(kiln-core OBJECT ${sources})
target_include_directories(kiln-core PRIVATE . include)
target_include_directories(kiln-core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(kiln-core PRIVATE kiln-plugin-api)

# The built-in functions' OpenCL C travels inside the library.
set(folder ${CMAKE_CURRENT_SOURCE_DIR}/compiler/library)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/library_files.inc)
set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedLibrary.cmake)
file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cl ${folder}/*.inc)
list(TRANSFORM names PREPEND ${folder}/ OUTPUT_VARIABLE paths)
add_custom_command(OUTPUT ${embedded} DEPENDS ${paths} ${script} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DFILES=${names}" -DOUTPUT=${embedded} -P ${script})
target_sources(kiln-core PRIVATE ${embedded})
target_include_directories(kiln-core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_library(kiln SHARED $<TARGET_OBJECTS:kiln-core>)
add_library(Kiln::kiln ALIAS kiln)
# This archive shows the private names, for tests. Programs get Kiln::static (cmake/Static.cmake).
add_library(kiln-internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:kiln-core>)
foreach(library kiln kiln-internal)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${library} PUBLIC kiln-plugin-api PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(kiln PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# Kiln's threads and exit handlers outlive a dlclose.
target_link_options(kiln PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)
