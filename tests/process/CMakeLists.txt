# The subject opens libkiln with dlopen, so that it can close it too.
add_executable(process-subject subject.c)
target_include_directories(process-subject PRIVATE ${PROJECT_SOURCE_DIR}/core/include)
target_link_libraries(process-subject PRIVATE kiln-plugin-api Threads::Threads ${CMAKE_DL_LIBS})

pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
kiln_add_test(process SOURCES process.c trace.c LIBRARIES PkgConfig::CJSON EACH_BACKEND LABELS slow)
add_dependencies(test-process process-subject)
