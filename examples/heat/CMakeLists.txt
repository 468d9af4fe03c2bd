if(NOT TARGET Kiln::mpi)
  return()
endif()

add_executable(kiln-heat heat.c)
kiln_embed_kernels(kiln-heat heat.cl)
target_link_libraries(kiln-heat PRIVATE Kiln::mpi PkgConfig::PNG)
