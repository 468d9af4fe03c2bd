find_package(PkgConfig REQUIRED)
pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)

add_executable(kiln-demo demo.c)
kiln_embed_kernels(kiln-demo pottery.cl)
target_link_libraries(kiln-demo PRIVATE Kiln::kiln PkgConfig::PNG)
