kiln_add_test(passes INTERNAL SOURCES main.c builder.c generate.c layout.c machine.c random.c ranges.c shapes.c verifier.c)
