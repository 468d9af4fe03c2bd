if(NOT KILN_EXAMPLES)
  return()
endif()
foreach(backend IN LISTS KILN_BACKENDS)
  if(NOT backend STREQUAL opencl) # its drivers for the CPU take long over this many kernels
    kiln_add_python_test(examples.${backend} . LABELS ${backend} ENVIRONMENT EXAMPLES_BACKEND=${backend})
  endif()
endforeach()
if(TARGET kiln-cublas)
  kiln_register_test(examples.cublas BACKEND cuda COMMAND kiln-cublas)
endif()

set(guide ${PROJECT_SOURCE_DIR}/docs/guide.md)
add_custom_command(OUTPUT guide.inc DEPENDS ${guide} VERBATIM
  COMMAND sed -n -e "/^```c$/,/^```$/!d" -e "/^```/!w guide.inc" ${guide})
add_executable(test-guide guide.c guide.inc)
target_include_directories(test-guide PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(test-guide PRIVATE kiln)
kiln_register_test(examples.guide BACKEND cpu COMMAND test-guide)
