/* The frame around the random statements: each case's types, helpers and memory, and the kernel. */
#include "generator.h"

#include <stdlib.h>

static const struct type word = {UINT, 1};

static const char prelude[] =
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "#pragma OPENCL FP_CONTRACT OFF\n"
    "#define lid ((int)(get_local_id(1) * get_local_size(0) + get_local_id(0)))\n"
    "#define gid ((int)get_group_id(0) * GROUP + lid)\n"
    "#define TAME(T, x) (rint(clamp(x, (T)-2000, (T)2000) * 16) * (T)0.0625f + (T)0)\n"
    "uint group_total(local uint *shared, uint value) { shared[lid] = value; "
    "for (int step = 32; step > 0; step /= 2) { barrier(CLK_LOCAL_MEM_FENCE); "
    "if (lid < step && lid + step < GROUP) shared[lid] += shared[lid + step]; } "
    "barrier(CLK_LOCAL_MEM_FENCE); value = shared[0]; barrier(CLK_LOCAL_MEM_FENCE); "
    "return value; }\n";

/* Of integers only, so that any bytes make one. */
static void define_record(struct generator *generator) {
    emit(generator, word, "struct record%llu {", generator->seed);
    for (int i = 0; i < FIELDS; i++) {
        struct symbol *field = &generator->fields[i];
        field->type = memory_type(generator);
        field->length = one_in(generator, 3) ? 2 + below(generator, 2) : 0;
        /* The last is a struct of its own. */
        const bool is_nested = i == FIELDS - 1;
        snprintf(field->text, sizeof field->text, is_nested ? "inner.f%d" : "f%d", i);
        emit(generator, field->type, "%s $T f%d", is_nested ? " struct {" : "", i);
        emit(generator, word, field->length ? "[%d];" : ";", field->length);
    }
    emit(generator, word, " } inner; };\n");
}

static void declare_input(struct generator *generator) {
    declare(generator, (struct symbol){"", word, INPUT_WORDS, GLOBAL, READ_ONLY}, "in");
    declare(generator, (struct symbol){.type = scalar(INT), .flags = READ_ONLY}, "gid");
}

static void define_helper(struct generator *generator, const struct symbol *array) {
    struct helper *helper = &generator->helpers[generator->helper_count];
    helper->result = any_type(generator);
    helper->value = any_type(generator);
    helper->array = *array;
    helper->array.length = 2;
    generator->scope = (struct scope){.depth = 1, .rounds = 4, .result = &helper->result};
    generator->statements = 3;
    emit(generator, helper->result,
         "$T helper%llu_%d(global const uint *in, ulong *total, %s value, struct record%llu s, "
         "%s%s *p) { const int n = %d; ulong sum = 0;\n",
         generator->seed, generator->helper_count, type_name(helper->value), generator->seed,
         space_name(array->space), type_name(array->type), INPUT_WORDS);
    declare_input(generator);
    declare(generator, (struct symbol){.type = helper->value}, "value");
    declare(generator, helper->array, "p")->flags |= BORROWED;
    declare_record(generator, "s", PRIVATE, 0);
    emit_statements(generator, 2);
    emit_checksums(generator, 0);
    emit(generator, helper->result, "*total += sum; return $v; }\n");
    generator->helper_count++;
}

/* An item's words in each output: 0 to 7 as uint, 9 to pass to others, 10 and 11 for `sum`, and 16
 * on in another type. */
static void declare_memory(struct generator *generator, const struct symbol *arrays) {
    emit(generator, word,
         "global uint *mine = first + gid * ITEM_WORDS, *also = second + gid * ITEM_WORDS; "
         "global uint *counters = first + %d; local uint *near = words + lid * %d; ",
         ITEMS * ITEM_WORDS, LOCAL_WORDS);
    emit(generator, arrays[GLOBAL].type,
         "global $T *far = (global $T *)(mine + 16), *further = (global $T *)(also + 16); ");
    emit(generator, arrays[LOCAL].type,
         "slots += 2 * lid; slots[0] = ($T)in[gid]; slots[1] = ($T)$k; "
         "vstore4(vload4(gid, in), 0, near); if (lid < 4) tally[lid] = in[lid]; "
         "barrier(CLK_LOCAL_MEM_FENCE); ulong sum = 0; ");
    emit(generator, word,
         "global const struct record%llu *given = (global const struct record%llu *)in + gid %% "
         "16;\n",
         generator->seed, generator->seed);
    declare_input(generator);
    declare(generator, arrays[CONSTANT], "table");
    declare(generator, (struct symbol){"", arrays[CONSTANT].type, 3, CONSTANT, READ_ONLY},
            "fixed%llu", generator->seed);
    declare(generator, (struct symbol){"", word, 8, GLOBAL, BORROWED}, "mine");
    declare(generator, (struct symbol){"", word, 8, GLOBAL, BORROWED}, "also");
    declare(generator, (struct symbol){"", word, LOCAL_WORDS, LOCAL}, "near");
    declare(generator, arrays[GLOBAL], "far");
    declare(generator, arrays[GLOBAL], "further");
    declare(generator, arrays[LOCAL], "slots");
    declare_record(generator, "(*given)", GLOBAL, READ_ONLY);
}

/* Gives the type of its local memory. */
static struct type write_case(FILE *out, uint64_t seed) {
    struct generator *generator = calloc(1, sizeof *generator);
    *generator = (struct generator){.out = out, .state = seed, .seed = seed};
    for (int i = 0; i < COUNT_OF(generator->favourites); i++)
        generator->favourites[i] = any_type(generator);
    struct symbol arrays[] = {[PRIVATE] = {.length = 3},
                              [GLOBAL] = {"", word, 4, GLOBAL, BORROWED},
                              [LOCAL] = {"", word, 2, LOCAL},
                              [CONSTANT] = {"", word, INPUT_WORDS, CONSTANT, READ_ONLY}};
    for (enum space space = PRIVATE; space < CONSTANT; space++)
        arrays[space].type = memory_type(generator);

    define_record(generator);
    emit(generator, word, "constant uint fixed%llu[] = {$k, $k, $k};\n", generator->seed);
    for (int count = below(generator, MAX_HELPERS + 1); count > 0; count--)
        define_helper(generator, &arrays[below(generator, COUNT_OF(arrays))]);

    generator->scope = (struct scope){.rounds = 1, .is_uniform = true};
    generator->statements = 4 + below(generator, 10);
    emit(generator, arrays[LOCAL].type,
         "void case%llu(global const uint *in, constant uint *table, global uint *first, "
         "global uint *second, local uint *words, int n, local uint *shared, local uint *tally, "
         "local $T *slots) { ",
         generator->seed);
    declare_memory(generator, arrays);
    emit_variable(generator, arrays[PRIVATE].type, arrays[PRIVATE].length);
    for (int i = 0; i < COUNT_OF(generator->favourites); i++)
        emit_variable(generator, generator->favourites[i], 0);
    if (one_in(generator, 2))
        emit_record(generator);
    emit_statements(generator, generator->statements);
    emit_checksums(generator, 0);
    emit(generator, word,
         "barrier(CLK_LOCAL_MEM_FENCE); mine[10] = sum + tally[lid %% 4]; mine[11] = sum >> 32; "
         "barrier(CLK_LOCAL_MEM_FENCE); }\n");
    free(generator);
    return arrays[LOCAL].type;
}

char *write_cases(uint64_t first_seed, int count) {
    char *text = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&text, &bytes);
    struct type local_types[MAX_CASES];
    fprintf(out, "#define GROUP %d\n#define ITEM_WORDS %d\n%s", GROUP_ITEMS, ITEM_WORDS, prelude);
    for (int i = 0; i < count; i++)
        local_types[i] = write_case(out, first_seed + i);
    fputs("kernel void run(global const uint *in, constant uint *table, global uint *first, "
          "global uint *second, local uint *words, int n) { local uint shared[GROUP], tally[4];\n",
          out);
    for (int i = 0; i < count; i++)
        fprintf(
            out,
            "local %s slots%d[2 * GROUP]; case%llu(in, table, first + %d, second + %d, words, n, "
            "shared, tally, slots%d);\n",
            type_name(local_types[i]), i, (unsigned long long)first_seed + i, i * CASE_WORDS,
            i * CASE_WORDS, i);
    fputs("}\n", out);
    fclose(out);
    return text;
}
