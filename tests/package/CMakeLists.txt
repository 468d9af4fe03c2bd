# A sanitizer's runtime would have to be linked into every program that these tests build.
if(NOT KILN_SANITIZE)
  kiln_add_python_test(package.installed test_installed.py)
  kiln_add_python_test(package.fetched test_fetched.py)
endif()
