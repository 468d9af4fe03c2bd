# One program for each backend, since each links that backend's own API.
foreach(backend IN LISTS KILN_BACKENDS)
  if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/foreign_${backend}.c)
    continue()
  endif()
  add_executable(test-native-${backend} foreign_${backend}.c)
  target_link_libraries(test-native-${backend} PRIVATE native-tests)
  kiln_register_test(native.${backend} BACKEND ${backend} COMMAND test-native-${backend})
endforeach()

add_library(native-tests OBJECT main.c kernels.c memory.c)
target_link_libraries(native-tests PUBLIC kiln-test-support kiln ${CMAKE_DL_LIBS})

if(TARGET test-native-opencl)
  find_package(OpenCL REQUIRED)
  target_link_libraries(test-native-opencl PRIVATE OpenCL::OpenCL)
endif()

if(TARGET test-native-vulkan)
  find_library(VULKAN_LOADER libvulkan.so.1 REQUIRED)
  target_link_libraries(test-native-vulkan PRIVATE ${VULKAN_LOADER})
  kiln_embed_glsl(test-native-vulkan ../vulkan/addresses.comp)
  kiln_embed_glsl(test-native-vulkan ../vulkan/descriptors.comp)
endif()

if(TARGET test-native-cuda)
  # On this channel it is the caller's own thread that calls the driver.
  kiln_register_test(native.cuda-mutex BACKEND cuda ENVIRONMENT KILN_CHANNEL=mutex COMMAND test-native-cuda)
  find_program(KILN_PTXAS ptxas PATHS /usr/local/cuda/bin)
  if(KILN_PTXAS)
    target_compile_definitions(test-native-cuda PRIVATE PTXAS="${KILN_PTXAS}")
  endif()
endif()
