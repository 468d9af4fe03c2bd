add_executable(conform-runner runner.c)
target_link_libraries(conform-runner PRIVATE kiln-conform)
foreach(backend IN LISTS KILN_BACKENDS)
  kiln_register_test(conform.${backend} BACKEND ${backend} COMMAND conform-runner)
endforeach()

# The CPU backend with a planted fault, which KILN_TEST_FAULT names.
if(TARGET kiln-cpu)
  add_library(kiln-faulty MODULE faulty.c)
  target_link_libraries(kiln-faulty PRIVATE kiln-kit)
  set_target_properties(kiln-faulty PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  kiln_add_test(conform-faults SOURCES faults.c LIBRARIES kiln-conform
    ENVIRONMENT KILN_PLUGIN_PATH=conform LABELS slow)
endif()
