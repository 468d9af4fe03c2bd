add_library(noise STATIC noise.c)
kiln_embed_kernels(noise noise.cl)
target_link_libraries(noise PUBLIC Kiln::kiln)

add_executable(kiln-service service.c)
target_link_libraries(kiln-service PRIVATE noise Threads::Threads)
