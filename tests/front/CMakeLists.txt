kiln_add_test(front INTERNAL
  SOURCES main.c constants.c diagnostics.c files.c kernels.c limits.c macros.c typing.c)
target_link_options(test-front PRIVATE LINKER:--wrap=malloc)
