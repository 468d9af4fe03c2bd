if(TARGET kiln-cpu-objects)
  add_library(kiln-test-proxy STATIC proxy.c)
  target_link_libraries(kiln-test-proxy PUBLIC kiln-test-support PRIVATE kiln-cpu-objects kiln-kit)
endif()
