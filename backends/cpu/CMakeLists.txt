kiln_add_backend(cpu)
