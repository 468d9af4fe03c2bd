find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(kiln-test-support STATIC ${support})
target_include_directories(kiln-test-support PUBLIC . ${PROJECT_SOURCE_DIR}/core/include)
target_link_libraries(kiln-test-support PUBLIC PkgConfig::CHECK kiln-plugin-api Threads::Threads m)

# All that the suites labelled `threads` need, so that the ThreadSanitizer build can stop there.
add_custom_target(thread-tests)
list(TRANSFORM KILN_BACKENDS PREPEND kiln- OUTPUT_VARIABLE plugins)
add_dependencies(thread-tests kiln ${plugins})

# kiln_register_test(NAME [BACKEND NAME] [LABELS ...] [ENVIRONMENT ...] COMMAND ...) adds one CTest
# entry. Exit status 77 is a skip, and anything from Vulkan's validation layer a failure.
function(kiln_register_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" BACKEND "LABELS;ENVIRONMENT;COMMAND")
  # Eviction is on, as on the GPU that a software device stands in for.
  set(environment KILN_CACHE_DIR=off KILN_CPU_COMPILER=off KILN_EVICTION=on
    KILN_BACKEND=${arg_BACKEND} ${arg_ENVIRONMENT})
  add_test(NAME ${name} COMMAND ${arg_COMMAND} WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  set_tests_properties(${name} PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${environment}" LABELS "${arg_BACKEND};${arg_LABELS}"
    FAIL_REGULAR_EXPRESSION "Validation Error;SYNC-HAZARD;stays in the interpreter")
endfunction()

# kiln_add_test(NAME SOURCES ... [LIBRARIES ...] [LABELS ...] [ENVIRONMENT ...] [EACH_BACKEND] [INTERNAL])
# builds the Check suite tests/test-NAME. It runs once on the CPU backend, or as NAME.BACKEND on each.
# An INTERNAL suite sees the core's private headers and links it statically.
function(kiln_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EACH_BACKEND;INTERNAL" "" "SOURCES;LIBRARIES;LABELS;ENVIRONMENT")
  add_executable(test-${name} ${arg_SOURCES})
  target_link_libraries(test-${name} PRIVATE kiln-test-support ${arg_LIBRARIES})
  if(arg_INTERNAL)
    target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/core)
    target_link_libraries(test-${name} PRIVATE kiln-internal)
    list(PREPEND arg_ENVIRONMENT KILN_PLUGIN_PATH=../lib/kiln)
  else()
    target_link_libraries(test-${name} PRIVATE kiln)
  endif()
  if(threads IN_LIST arg_LABELS)
    add_dependencies(thread-tests test-${name})
  endif()
  set(common LABELS ${arg_LABELS} ENVIRONMENT ${arg_ENVIRONMENT} COMMAND test-${name})
  if(arg_EACH_BACKEND)
    foreach(backend IN LISTS KILN_BACKENDS)
      kiln_register_test(${name}.${backend} BACKEND ${backend} ${common})
    endforeach()
  else()
    kiln_register_test(${name} BACKEND cpu ${common})
  endif()
endfunction()

# kiln_add_python_test(NAME FILE [LABELS ...] [ENVIRONMENT ...]) runs pytest on a file or folder, with
# the python3 that is on the path when the tests run. BUILD_DIR names the build tree.
function(kiln_add_python_test name file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LABELS;ENVIRONMENT")
  kiln_register_test(${name} BACKEND cpu LABELS ${arg_LABELS}
    ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1
                PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 ${arg_ENVIRONMENT}
    COMMAND python3 -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endfunction()

kiln_add_subdirectories()

# The suites about what kernels compute, once more with the CPU backend's C compiler. Its code is
# not instrumented, so the sanitizer builds leave these out. tests/random has its own.
if(TARGET kiln-cpu)
  set(compiled BACKEND cpu LABELS slow ENVIRONMENT KILN_CPU_COMPILER=cc KILN_LOG=warn)
  kiln_register_test(conform.compiled ${compiled} COMMAND conform-runner)
  kiln_register_test(language.compiled ${compiled} KILN_TEST_SEEDS=5 COMMAND test-language)
endif()
