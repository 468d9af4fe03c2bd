add_executable(kiln-bench-kernels
  compare.c job.c latency.c list.c main.c runner_cuda.c runner_kiln.c runner_opencl.c session.c suite.c
  tuned.c workload.c)
target_link_libraries(kiln-bench-kernels PRIVATE kiln-bench-common m)
file(GLOB kernels CONFIGURE_DEPENDS suite/*.cl)
kiln_embed_kernels(kiln-bench-kernels ${kernels})
