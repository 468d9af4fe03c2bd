include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/KilnTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KilnEmbed.cmake)

if(mpi IN_LIST Kiln_FIND_COMPONENTS)
  find_dependency(MPI COMPONENTS C)
  include(${CMAKE_CURRENT_LIST_DIR}/KilnMPITargets.cmake)
endif()
