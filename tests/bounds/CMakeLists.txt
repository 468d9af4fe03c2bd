kiln_add_test(bounds EACH_BACKEND INTERNAL SOURCES generator.c main.c)
