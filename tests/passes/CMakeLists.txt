kiln_add_test(passes INTERNAL SOURCES main.c builder.c generate.c layout.c machine.c random.c shapes.c verifier.c)
