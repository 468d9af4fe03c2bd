file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(kiln-kit STATIC ${sources})
add_library(Kiln::kit ALIAS kiln-kit)
target_include_directories(kiln-kit PRIVATE . PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(kiln-kit PUBLIC kiln-plugin-api Threads::Threads m ${CMAKE_DL_LIBS})

# The interpreter's lane loops must become vector code, over registers that hold any type.
file(GLOB interpreter interpreter/*.c)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(vectorize -fpeel-loops -fno-tree-loop-distribute-patterns)
endif()
set_source_files_properties(${interpreter} PROPERTIES COMPILE_OPTIONS
  "-fno-strict-aliasing;-fno-math-errno;-fno-trapping-math;-ftree-vectorize;${vectorize}")
