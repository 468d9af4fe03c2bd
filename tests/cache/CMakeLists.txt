kiln_add_test(cache INTERNAL SOURCES files.c LABELS threads)
kiln_add_python_test(cache.kernels test_kernels.py)

add_executable(cache-worker worker.c)
target_link_libraries(cache-worker PRIVATE kiln)
