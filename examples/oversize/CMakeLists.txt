add_executable(kiln-oversize oversize.c)
kiln_embed_kernels(kiln-oversize oversize.cl)
target_link_libraries(kiln-oversize PRIVATE Kiln::kiln)
