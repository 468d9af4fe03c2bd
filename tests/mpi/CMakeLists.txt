if(NOT TARGET kiln-mpi)
  return()
endif()

add_executable(test-mpi mpi.c)
target_link_libraries(test-mpi PRIVATE kiln-test-support kiln-mpi)

# Open MPI runs as root, and with more ranks than cores, only when told to.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1)
kiln_register_test(mpi.2 BACKEND cpu LABELS slow ENVIRONMENT ${environment}
  COMMAND mpirun -n 2 ./test-mpi)
kiln_register_test(mpi.4 BACKEND cpu LABELS slow ENVIRONMENT ${environment}
  COMMAND mpirun -n 4 ./test-mpi cuda,cpu vulkan,cpu opencl,cpu cpu)
if(KILN_EXAMPLES)
  kiln_register_test(mpi.heat BACKEND cpu LABELS slow ENVIRONMENT ${environment}
    COMMAND sh -ec "for n in 1 2 4\ndo mpirun -n $n ../bin/kiln-heat heat-$n.png 100\ndone
                    cmp heat-1.png heat-2.png\ncmp heat-1.png heat-4.png")
endif()
