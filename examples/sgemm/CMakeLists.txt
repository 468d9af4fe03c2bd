add_executable(kiln-sgemm sgemm.c)
kiln_embed_kernels(kiln-sgemm ../../bench/kernels/suite/sgemm.cl)
target_link_libraries(kiln-sgemm PRIVATE Kiln::kiln)
