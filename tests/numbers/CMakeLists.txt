if(NOT TARGET kiln-python)
  return()
endif()
foreach(backend IN LISTS KILN_BACKENDS)
  kiln_add_python_test(numbers.${backend} . LABELS slow ${backend} ENVIRONMENT
    PYTHONPATH=${PROJECT_BINARY_DIR}/python KILN_BACKEND=${backend} POCL_WORK_GROUP_METHOD=loops
    GALLIVM_PERF=nopt)
  set_tests_properties(numbers.${backend} PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped")
endforeach()
# PoCL takes half a second over any kernel, and the core rounds these in integer code.
if(TARGET kiln-opencl)
  set_property(TEST numbers.opencl APPEND PROPERTY ENVIRONMENT
    "PYTEST_ADDOPTS=-k 'not each_other and not mode_says'")
endif()
