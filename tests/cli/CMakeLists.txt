kiln_add_python_test(cli .)
