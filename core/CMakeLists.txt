find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The core as objects, from which both libraries are made.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(kiln-core OBJECT ${sources})
target_include_directories(kiln-core PRIVATE . include)
target_include_directories(kiln-core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(kiln-core PRIVATE kiln-plugin-api)

add_library(kiln SHARED $<TARGET_OBJECTS:kiln-core>)
add_library(kiln-static STATIC $<TARGET_OBJECTS:kiln-core>)
add_library(Kiln::kiln ALIAS kiln)
add_library(Kiln::static ALIAS kiln-static)
foreach(library kiln kiln-static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${library} PUBLIC kiln-plugin-api PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(kiln PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# Kiln's threads and exit handlers outlive a dlclose.
target_link_options(kiln PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)
