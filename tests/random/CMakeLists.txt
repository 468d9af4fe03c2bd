find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

add_executable(test-random case.c driver.c expression.c generator.c main.c statement.c)
target_include_directories(test-random SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(test-random PRIVATE kiln-test-support kiln ${CMAKE_DL_LIBS})

foreach(backend IN LISTS KILN_BACKENDS)
  kiln_register_test(random.${backend} BACKEND ${backend} LABELS slow COMMAND test-random)
endforeach()
