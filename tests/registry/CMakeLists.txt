foreach(name fake unresolved driver)
  add_library(test-${name} MODULE ${name}.c)
  target_link_libraries(test-${name} PRIVATE kiln-plugin-api ${CMAKE_DL_LIBS})
  set_target_properties(test-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
target_compile_definitions(test-fake PRIVATE PLUGIN_FOLDER="${PROJECT_BINARY_DIR}/lib/kiln")

kiln_add_test(registry INTERNAL SOURCES api.c LIBRARIES kiln-kit LABELS threads)
target_link_options(test-registry PRIVATE LINKER:--wrap=calloc,--wrap=reallocarray)
add_dependencies(test-registry test-fake test-unresolved test-driver)

kiln_add_python_test(registry.plugins test_plugins.py)
kiln_add_python_test(registry.drivers test_drivers.py LABELS slow)
kiln_add_python_test(registry.settings test_settings.py)
