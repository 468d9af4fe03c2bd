kiln_add_test(memory SOURCES main.c pool.c eviction.c model.c tensor.c EACH_BACKEND)
if(TARGET kiln-cpu-objects)
  kiln_add_test(memory-refusal SOURCES refusal.c LIBRARIES kiln-test-proxy)
endif()
