add_executable(kiln-filter filter.c)
kiln_embed_kernels(kiln-filter filter.cl)
target_link_libraries(kiln-filter PRIVATE Kiln::kiln PkgConfig::PNG)
