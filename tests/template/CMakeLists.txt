# The template lies apart from the real plugins, so only tests that name its folder find it.
add_subdirectory(${PROJECT_SOURCE_DIR}/backends/template plugin)
set_target_properties(kiln-template PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/template)

set(on_template BACKEND template ENVIRONMENT KILN_PLUGIN_PATH=template)
kiln_register_test(conform.template ${on_template} COMMAND conform-runner)
foreach(suite runtime memory)
  if(TARGET test-${suite})
    kiln_register_test(${suite}.template ${on_template} COMMAND test-${suite})
  endif()
endforeach()

# A sanitizer's runtime would have to be linked into the plugin that this builds.
if(NOT KILN_SANITIZE)
  kiln_add_python_test(template.outside test_outside.py)
endif()
