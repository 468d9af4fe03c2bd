pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr>=4.2)

add_library(math-accuracy STATIC accuracy.c device.c functions.c samples.c)
target_link_libraries(math-accuracy PUBLIC kiln-test-support kiln PkgConfig::MPFR)

kiln_add_test(math SOURCES main.c conversions.c floats.c integers.c LIBRARIES math-accuracy
  EACH_BACKEND ENVIRONMENT POCL_WORK_GROUP_METHOD=loops) # PoCL is slow to vectorise these kernels

add_executable(math-table table.c)
target_link_libraries(math-table PRIVATE math-accuracy)
