find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

add_executable(test-random case.c driver.c expression.c generator.c main.c statement.c)
target_include_directories(test-random SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(test-random PRIVATE kiln-test-support kiln ${CMAKE_DL_LIBS})

# Oclgrind interprets, so it is through with a case long before other drivers have compiled it.
find_library(OCLGRIND_LIBRARY oclgrind-rt PATH_SUFFIXES oclgrind)
if(OCLGRIND_LIBRARY)
  set(driver --driver ${OCLGRIND_LIBRARY})
endif()
kiln_register_test(random.cpu BACKEND cpu LABELS slow COMMAND test-random ${driver})

# Compilers take a second or two for each case, so they repeat only the first few. The GPU backends
# are compared with the interpreter, which the test above has found right on those.
kiln_register_test(random.cpu-compiled BACKEND cpu LABELS slow ENVIRONMENT KILN_CPU_COMPILER=cc KILN_LOG=warn
  COMMAND test-random ${driver} --count 2 --pack 1)
foreach(backend IN LISTS KILN_BACKENDS)
  if(NOT backend STREQUAL cpu)
    kiln_register_test(random.${backend} BACKEND ${backend} LABELS slow
      COMMAND test-random --reference cpu --count 4 --pack 1)
  endif()
endforeach()
