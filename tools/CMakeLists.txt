kiln_add_subdirectories()
