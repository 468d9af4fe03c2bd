# The template lies apart from the real plugins, so only tests that name its folder find it.
add_subdirectory(${PROJECT_SOURCE_DIR}/backends/template plugin)
set_target_properties(kiln-template PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/template)

# A sanitizer's runtime would have to be linked into the plugin that this builds.
if(NOT KILN_SANITIZE)
  kiln_add_python_test(template.outside test_outside.py)
endif()
