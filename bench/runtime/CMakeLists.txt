add_executable(kiln-bench-runtime
  launches.c main.c memory.c side_cuda.c side_kiln.c side_opencl.c side_vulkan.c trace.c transfers.c)
target_link_libraries(kiln-bench-runtime PRIVATE kiln-bench-common)
kiln_embed_glsl(kiln-bench-runtime step.comp)
kiln_embed_glsl(kiln-bench-runtime copy.comp)
