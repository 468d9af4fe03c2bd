if(NOT TARGET kiln-cpu)
  return()
endif()

kiln_add_test(cpu-execution INTERNAL SOURCES execution.c harness.c random_ir.c reference.c
  LIBRARIES kiln-cpu-objects)
