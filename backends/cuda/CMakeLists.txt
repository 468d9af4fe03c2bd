kiln_add_backend(cuda)
