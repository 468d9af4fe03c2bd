if(NOT TARGET Kiln::mpi)
  return()
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)

add_executable(kiln-heat heat.c)
kiln_embed_kernels(kiln-heat heat.cl)
target_link_libraries(kiln-heat PRIVATE Kiln::mpi PkgConfig::PNG)
