add_library(kiln-mpi SHARED group.c slot.c collective.c exchange.c)
add_library(Kiln::mpi ALIAS kiln-mpi)
target_include_directories(kiln-mpi PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(kiln-mpi PUBLIC kiln MPI::MPI_C)
set_target_properties(kiln-mpi PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME mpi INSTALL_RPATH $ORIGIN)

# An export of its own, so that only `find_package(Kiln COMPONENTS mpi)` needs MPI.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME mpi)
install(TARGETS kiln-mpi EXPORT KilnMPI DESTINATION lib)
install(DIRECTORY include/kiln DESTINATION include)
install(EXPORT KilnMPI NAMESPACE Kiln:: FILE KilnMPITargets.cmake DESTINATION lib/cmake/Kiln)
