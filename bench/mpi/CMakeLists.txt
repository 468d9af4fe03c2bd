if(TARGET kiln-mpi)
  add_executable(kiln-bench-mpi main.c)
  target_link_libraries(kiln-bench-mpi PRIVATE kiln-bench-common kiln-mpi)
endif()
