add_executable(kiln-demo demo.c)
kiln_embed_kernels(kiln-demo pottery.cl)
target_link_libraries(kiln-demo PRIVATE Kiln::kiln PkgConfig::PNG)
