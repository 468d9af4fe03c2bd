/* A grammar as tables of templates. In a template, $ and a letter stand for a choice from another
 * table. $F is a loop, $C names the innermost counter, $P is a leaf from outside that loop, and $R
 * is the type last chosen with $T. */
#include "bounds/generator.h"

#include "base/util.h"
#include "support/test.h"

#include <stdio.h>

static const char *const types[] = {"int",  "int",   "int",   "uint",  "uint",  "long",
                                    "long", "ulong", "ulong", "short", "uchar", "char"};
static const char *const orders[] = {"<", "<", "<=", ">", ">=", "==", "!="};
static const char *const numbers[] = {"0", "1", "1", "2", "3", "4", "5", "7", "8", "16"};
static const char *const edges[] = {
    "(-1)",       "(-4)",        "31",       "32",          "63",        "255",
    "INT_MAX",    "INT_MIN",     "UINT_MAX", "0x80000000U", "(1 << 30)", "(1L << 32)",
    "(1L << 62)", "(-1L << 62)", "LONG_MAX", "LONG_MIN",    "ULONG_MAX", "surely(in + AT($N))"};
static const char *const scalars[] = {"a", "a",      "b",        "b",      "c",     "d",
                                      "e", "m.tiny", "m.narrow", "m.word", "m.wide"};
static const char *const queries[] = {
    "get_global_id(0)",      "get_global_id(0)",
    "(int)get_global_id(0)", "(uint)get_global_id(0)",
    "get_global_id(1)",      "get_global_size(0)",
    "get_global_offset(0)",  "get_work_dim()",
    "get_global_id(b % 4)",  "(get_global_id(0) - get_global_offset(0))",
    "get_local_id(0)",       "get_group_id(0)",
    "get_num_groups(0)"};
static const char *const leaves[] = {"$N", "$N", "$N", "$A", "$A", "$A", "$A", "$Q", "$Q",
                                     "$Q", "$C", "$C", "$C", "$C", "v",  "w",  "$X"};
static const char *const expressions[] = {"$L",
                                          "$L",
                                          "$L",
                                          "$L",
                                          "$L",
                                          "$L",
                                          "($E + $E)",
                                          "($E + $E)",
                                          "($E - $E)",
                                          "($E - $E)",
                                          "($E * $L)",
                                          "($E / $L)",
                                          "($E % $L)",
                                          "($E & $E)",
                                          "($E | $L)",
                                          "($E ^ $L)",
                                          "($E << $L)",
                                          "($E >> $L)",
                                          "(-$E)",
                                          "(~$E)",
                                          "($T)$E",
                                          "($T)$E",
                                          "($I ? $E : $E)",
                                          "($I)",
                                          "abs($E)",
                                          "popcount($L)",
                                          "min(($T)$L, ($R)$E)",
                                          "max(($T)$L, ($R)$E)",
                                          "clamp(($T)$L, ($R)$N, ($R)$L)",
                                          "add_sat(($T)$L, ($R)$L)",
                                          "convert_$T_sat($E)",
                                          "(int)((float)$L * 0.5f)"};
static const char *const conditions[] = {"$E $O $L",
                                         "$L $O $E",
                                         "v $O $L",
                                         "w $O $L",
                                         "$A $O $L",
                                         "v >= 0 && v < $L",
                                         "($T)v < $L",
                                         "w >= $L && w <= $L",
                                         "$L $O $L || $L $O $L",
                                         "$L $O $L && $L $O $L",
                                         "!($C $O $L)"};
static const char *const indices[] = {"$E", "$E", "$E", "v", "w", "$C", "$C + $L", "v + $L"};
static const char *const accesses[] = {
    "out[AT($J)] = -1;",
    "out[AT($J)] = -1;",
    "bytes[AT($J)] = 255;",
    "total += in[AT($J)];",
    "atomic_or(out + AT($J), 1);",
    "vstore3((int3)(-1), AT($J), out);",
    "((global int4 *)out)[AT($J)] = -1;",
    "total += ((global const int2 *)(in + $N))[AT($J)].y;",
    "*(global int *)(bytes + AT($J)) = -1;",
    "*(global short *)((global char *)out + AT($J)) = -1;",
    "($I ? out : (global int *)bytes)[AT($J)] = -1;",
    "scratch[AT($J)] = -1;",
    "total += table[AT($J)];",
    "for (global int *p = out + $L; p < out + $L && ++rounds < 40; p += $L) p[AT(0)] = -1;"};
static const char *const headers[] = {"for ($T $C = $P; $C < $P; $C++)",
                                      "for ($T $C = $P; $C < $P; $C += $P)",
                                      "for ($T $C = $P; $C <= $P; $C += $P)",
                                      "for ($T $C = $P; $C > $P; $C -= $P)",
                                      "for ($T $C = $P; $C >= $P; $C--)",
                                      "for ($T $C = $P; $C $O $P; $C += $P)",
                                      "for ($T $C = $P; $C > 0; $C >>= 1)",
                                      "for ($T $C = $P; $C < $P; $C *= 2)",
                                      "for ($T $C = $P; $C < $P && $C > $P; $C += $N)"};
/* What may happen in a loop, after its body. */
static const char *const twists[] = {"",
                                     "",
                                     "",
                                     "",
                                     "",
                                     "",
                                     "$C += $L;",
                                     "if ($I) $C = $L;",
                                     "if ($I) { $C = $L; $M }",
                                     "if ($I) continue;",
                                     "v += $L;"};
static const char *const statements[] = {
    "$M",
    "$M $S",
    "if ($I) { $S }",
    "if ($I) { $S }",
    "if ($I) { $S } else { $M }",
    "if ($I) return; $S",
    "$F",
    "$F",
    "$F",
    "$F",
    "if ($I) v = $E; $S",
    "{ $T x = $E; if (($T)($T)x $O $L) out[AT(x)] = -1; }",
    "{ int x = $L - $Q; if ((long)(uint)x $O $A) out[AT(x + 16)] = -1; }"};

struct table {
    const char *const *choices;
    size_t count;
    char last_resort; /* the table that stands in where the nesting is deep enough */
};

#define TABLE(choices, ...)                                                                        \
    { choices, COUNT_OF(choices), __VA_ARGS__ }
static const struct table tables[] = {
    ['A'] = TABLE(scalars, 0),      ['E'] = TABLE(expressions, 'L'), ['H'] = TABLE(headers, 0),
    ['I'] = TABLE(conditions, 'L'), ['J'] = TABLE(indices, 0),       ['L'] = TABLE(leaves, 0),
    ['M'] = TABLE(accesses, 0),     ['N'] = TABLE(numbers, 0),       ['O'] = TABLE(orders, 0),
    ['Q'] = TABLE(queries, 0),      ['S'] = TABLE(statements, 'M'),  ['T'] = TABLE(types, 0),
    ['W'] = TABLE(twists, 0),       ['X'] = TABLE(edges, 0)};

enum { MAX_NESTING = 2 };

struct generator {
    FILE *out;
    uint64_t random;
    const char *type;
    unsigned loops;                     /* around the text at hand */
    unsigned nesting[COUNT_OF(tables)]; /* of each table within itself */
};

static void expand(struct generator *generator, const char *text);

static void choose(struct generator *generator, unsigned char letter) {
    const struct table *table = &tables[letter];
    if (table->last_resort && generator->nesting[letter] == MAX_NESTING) {
        choose(generator, table->last_resort);
        return;
    }
    const char *choice = table->choices[test_random(&generator->random) % table->count];
    generator->type = letter == 'T' ? choice : generator->type;
    generator->nesting[letter]++;
    expand(generator, choice);
    generator->nesting[letter]--;
}

/* `rounds` ends a loop that would run away. */
static void write_loop(struct generator *generator) {
    generator->loops++;
    expand(generator, "$H { $S if (++rounds > 40) break; $W }");
    generator->loops--;
}

static void expand(struct generator *generator, const char *text) {
    for (; *text; text++) {
        if (*text != '$') {
            fputc(*text, generator->out);
            continue;
        }
        switch (*++text) {
        case 'C': fprintf(generator->out, "i%u", generator->loops); break;
        case 'F': write_loop(generator); break;
        case 'R': fputs(generator->type, generator->out); break;
        case 'P':
            generator->loops--;
            choose(generator, 'L');
            generator->loops++;
            break;
        default: choose(generator, *text);
        }
    }
}

char *generate_source(uint64_t seed) {
    char *source = NULL;
    size_t bytes = 0;
    struct generator generator = {open_memstream(&source, &bytes), seed};
    ck_assert_ptr_nonnull(generator.out);
    expand(&generator,
           "typedef struct { char tiny; ushort narrow; int word; long wide; } mixture;\n"
           "constant int table[24] = {1, 2, 3, 4, 5, 6, 7, 8, 9, [23] = 10};\n"
           /* A read whose value is not needed may go, and its fault with it. */
           "int surely(volatile global const int *from) { return *from; }\n"
           "kernel void k(global int *out, global uchar *bytes, global const int *in,\n"
           "              local int *scratch, volatile global long *extra,\n"
           "              int a, uint b, long c, ulong d, short e, mixture m) {\n"
           "    int total = 0, rounds = 0, i0 = get_global_id(0);\n"
           "    $T v = a;\n"
           "    $T w = b;\n"
           "    v = $E;\n"
           "    w = $E;\n"
           "    $S\n"
           "    atomic_add((volatile global int *)(extra + 1), total);\n"
           "}\n");
    ck_assert_int_eq(fclose(generator.out), 0);
    return source;
}
