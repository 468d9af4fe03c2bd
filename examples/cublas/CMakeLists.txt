find_package(CUDAToolkit QUIET)
if(NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cudart)
  return()
endif()

add_executable(kiln-cublas cublas.c)
kiln_embed_kernels(kiln-cublas cublas.cl)
target_link_libraries(kiln-cublas PRIVATE Kiln::kiln CUDA::cublas CUDA::cudart)
