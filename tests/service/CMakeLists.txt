if(TARGET kiln-cpu-objects)
  kiln_add_test(service SOURCES service.c LIBRARIES kiln-test-proxy LABELS threads)
endif()
