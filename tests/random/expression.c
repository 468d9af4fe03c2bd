/* Expressions, from a table of patterns. */
#include "generator.h"

#include "support/test.h"

#include <stdarg.h>

enum { MAX_DEPTH = 3 }; /* one more could overflow a float */

/* A pattern suits a type that has a flag of its from each of the three lines. */
enum {
    SIGNED = 1U << 0,
    UNSIGNED = 1U << 1,
    REAL = 1U << 2,
    SCALAR = 1U << 3,
    VECTOR = 1U << 4,
    NARROW = 1U << 5,
    WORD = 1U << 6,
    WIDE = 1U << 7,
};
enum {
    WHOLE = SIGNED | UNSIGNED,
    SHAPES = SCALAR | VECTOR,
    SIZES = NARROW | WORD | WIDE,
    INTEGERS = WHOLE | SHAPES | SIZES,
    SCALARS = WHOLE | SCALAR | SIZES,
    REALS = REAL | SHAPES | SIZES,
};

static const struct pattern {
    unsigned suits;
    const char *text;
} patterns[] = {
    {INTEGERS, "as_$T(($U)($u + $u))"},
    {INTEGERS, "as_$T(($U)($u - $u))"},
    {INTEGERS, "as_$T(($U)(-$u))"},
    {WHOLE | VECTOR | SIZES, "as_$T($u * $u)"},
    {SCALARS, "$w * $w"},
    {SCALARS, "(ulong)$i * $i"},
    {SCALARS, "$w + $h"},
    {SCALARS, "$h * $h - $h"},
    {SCALARS, "(long)(int)$i * (int)$i + $h"},
    {SCALARS, "$i ^ $i"},
    {SCALARS, "$i >> $i"},
    {SCALARS, "$i / 7"},
    {SCALARS, "$i % 10"},
    {SCALARS, "$i / 16"},
    {SCALARS, "$i % 8"},
    {SCALARS, "$c"},
    {UNSIGNED | SHAPES | SIZES, "$e + $s"},
    {UNSIGNED | SHAPES | WORD | WIDE, "$e * $k"},
    {UNSIGNED | SHAPES | SIZES, "$e / ($e | ($T)1)"},
    {UNSIGNED | SHAPES | SIZES, "$e % ($e | ($T)1)"},
    {UNSIGNED | SHAPES | SIZES, "abs_diff($m, $m)"},
    {UNSIGNED | SHAPES | SIZES, "abs($m)"},
    {SIGNED | SHAPES | SIZES, "$e / ($e & ($T)-4 | ($T)2)"},
    {SIGNED | SHAPES | SIZES, "$e % ($e & ($T)-4 | ($T)2)"},
    {SIGNED | SHAPES | SIZES, "($e >> 1) - ($e >> 2)"},
    {SIGNED | VECTOR | SIZES, "$u $r $u"},
    {SIGNED | VECTOR | SIZES, "$e $r $e && !$e"},
    {WHOLE | VECTOR | SIZES, "convert_$T($f $r 1)"},
    {INTEGERS, "$e & $e"},
    {INTEGERS, "$e | $k"},
    {INTEGERS, "$e ^ $e"},
    {INTEGERS, "~$e"},
    {INTEGERS, "as_$T(($U)($u << $u))"},
    {INTEGERS, "$e >> $e"},
    {INTEGERS, "$e >> 3"},
    {INTEGERS, "min($e, $e)"},
    {INTEGERS, "max($e, ($T)$s)"},
    {INTEGERS, "clamp($e, ($T)3, ($T)100)"},
    {INTEGERS, "add_sat($e, $e)"},
    {INTEGERS, "sub_sat($e, $e)"},
    {INTEGERS, "hadd($e, $e)"},
    {INTEGERS, "mul_hi($e, $e)"},
    {INTEGERS, "rotate($e, $e)"},
    {INTEGERS, "clz($e) ^ popcount($e)"},
    {INTEGERS, "bitselect($e, $e, $e)"},
    {INTEGERS, "convert_$T($x)"},
    {INTEGERS, "convert_$T_sat($x)"},
    {INTEGERS, "convert_$T(convert_$S_sat$R($f))"},
    {WHOLE | SHAPES | WORD, "mad24($e >> 20, $e >> 20, $e >> 8)"},
    {REALS, "$e + $e"},
    {REALS, "$e - $s"},
    {REALS, "$e * $e"},
    {REALS, "-$e"},
    {REALS, "fabs($e)"},
    {REALS, "fma($e, $e, $e)"},
    {REALS, "fmin($e, $e)"},
    {REALS, "fmax($e, $s)"},
    {REALS, "floor($e)"},
    {REALS, "rint($e)"},
    {REALS, "convert_$T($f)"},
    {REALS, "convert_$T($h)"},
    {INTEGERS | REAL, "$c ? $e : $e"},
    {INTEGERS | REAL, "select($e, $e, $m)"},
    {WHOLE | REAL | VECTOR | SIZES, "$m < ($M)0 ? $e : $e"},
};

static const char *const conditions[] = {
    "$e $r $e", "$e $r $k", "$i $r $i", "$i & 1",   "($w % 3 == 0)", "$c && $c",
    "$c || $c", "!$c",      "$w > $w",  "$h $r $h", "lid $r 20",     "(bool)($i & 6)",
};

static void expand(struct generator *generator, struct type type, const char *text, int depth);

static unsigned flags_of(struct type type) {
    const int bytes = element_bytes(type);
    return (is_float(type)            ? REAL
            : is_signed_integer(type) ? SIGNED
                                      : UNSIGNED) |
           (type.lanes > 1 ? VECTOR : SCALAR) |
           (bytes < 4    ? NARROW
            : bytes == 4 ? WORD
                         : WIDE);
}

static void literal(struct generator *generator, struct type type) {
    const char *name = type_name(scalar(type.element));
    const int small = below(generator, 24) - 6, bits = 8 * element_bytes(type);
    if (is_float(type))
        fprintf(generator->out, "(%s)%.4ff", name, (below(generator, 400) - 200) / 16.0);
    else if (one_in(generator, 2))
        fprintf(generator->out, "(%s)%d", name, small);
    else if (one_in(generator, 2))
        fprintf(generator->out, "(%s)0x%llxUL", name,
                (1ULL << below(generator, bits)) - (small & 1));
    else
        fprintf(generator->out, "(%s)0x%llxUL", name,
                (unsigned long long)test_random(&generator->state) >> (64 - bits));
}

static bool counts_within(const struct symbol *symbol, const struct symbol *array) {
    return symbol->bound > 0 && symbol->bound <= array->length;
}

/* Below `length`, in the forms that range analysis meets. */
static void emit_index(struct generator *generator, int length, int depth) {
    const struct symbol *counter =
        pick(generator, counts_within, &(struct symbol){.length = length});
    char text[96];
    if (counter && !one_in(generator, 4)) {
        const int step = 1 + below(generator, length / counter->bound);
        const int slack = length - (counter->bound - 1) * step;
        if (slack >= ITEMS)
            snprintf(text, sizeof text, "%s * %d + gid", counter->text, step);
        else if (one_in(generator, 3))
            snprintf(text, sizeof text, "%d - %s", length - 1, counter->text);
        else
            snprintf(text, sizeof text, "%s * %d + %d", counter->text, step,
                     below(generator, slack));
    } else if (depth == 0 || one_in(generator, 3)) {
        snprintf(text, sizeof text, "%d", below(generator, length));
    } else {
        static const char *const forms[] = {"$w %% %d", "clamp((int)$i, 0, %d - 1)",
                                            "$i & (%d - 1)"};
        snprintf(text, sizeof text, forms[below(generator, COUNT_OF(forms))], length);
    }
    expand(generator, scalar(UINT), text, depth ? depth - 1 : 0);
}

static void place(struct generator *generator, const struct symbol *symbol, int depth) {
    fputs(symbol->text, generator->out);
    if (!symbol->length)
        return;
    fputc('[', generator->out);
    emit_index(generator, symbol->length, depth);
    fputc(']', generator->out);
}

void emit_place(struct generator *generator, const struct symbol *symbol) {
    place(generator, symbol, 1);
}

void emit_pointer(struct generator *generator, const struct symbol *array, int length) {
    fprintf(generator->out, array->length ? "(%s + (" : "&%s", array->text);
    if (!array->length)
        return;
    emit_index(generator, array->length - length + 1, 1);
    fputs("))", generator->out);
}

static bool is_same_type(const struct symbol *symbol, const struct symbol *model) {
    return same_type(symbol->type, model->type);
}

static bool is_same_kind(const struct symbol *symbol, const struct symbol *model) {
    return is_float(symbol->type) == is_float(model->type);
}

/* Reads any symbol as `type`, through a swizzle and a conversion. */
static void reading(struct generator *generator, struct type type) {
    const struct symbol model = {.type = type};
    const struct symbol *symbol =
        one_in(generator, 2) ? pick(generator, is_same_type, &model) : NULL;
    symbol = symbol ? symbol : pick(generator, is_same_kind, &model);
    if (!symbol || one_in(generator, 8)) {
        expand(generator, type, is_float(type) ? "convert_$T($h) * 0.0625f" : "$k", 0);
        return;
    }
    const int lanes = symbol->type.lanes;
    fprintf(generator->out, "convert_%s(", type_name(lanes > 1 ? type : scalar(type.element)));
    place(generator, symbol, one_in(generator, 5));
    if (lanes > 1 && (lanes != type.lanes || one_in(generator, 2))) {
        fputs(".s", generator->out);
        for (int i = 0; i < type.lanes; i++)
            fprintf(generator->out, "%x", below(generator, lanes));
    }
    fputc(')', generator->out);
}

static void expression(struct generator *generator, struct type type, int depth);

static void vector_literal(struct generator *generator, struct type type, int depth) {
    for (int left = type.lanes; left > 0;) {
        const int lanes = 1 + below(generator, left < 4 ? left : 4);
        expression(generator, (struct type){type.element, lanes}, depth);
        left -= lanes;
        fputs(left ? ", " : "", generator->out);
    }
}

/* Has exactly that type, and needs no parentheses. */
static void expression(struct generator *generator, struct type type, int depth) {
    fprintf(generator->out, "((%s)(", type_name(type));
    if (depth == 0 || one_in(generator, 4)) {
        reading(generator, type);
    } else if (type.lanes > 1 && one_in(generator, 5)) {
        vector_literal(generator, type, depth - 1);
    } else {
        const struct pattern *pattern;
        do
            pattern = &patterns[below(generator, COUNT_OF(patterns))];
        while ((pattern->suits & flags_of(type)) != flags_of(type));
        expand(generator, type, pattern->text, depth - 1);
    }
    fputs("))", generator->out);
}

static void condition(struct generator *generator, int depth) {
    const struct type type = any_type(generator);
    fputc('(', generator->out);
    if (type.lanes > 1)
        expand(generator, type, one_in(generator, 2) ? "any($e $r $e)" : "all($e $r $e)", depth);
    else
        expand(generator, type, conditions[below(generator, depth ? COUNT_OF(conditions) : 5)],
               depth ? depth - 1 : 0);
    fputc(')', generator->out);
}

static void substitute(struct generator *generator, struct type type, char letter, int depth) {
    static const char *const relations[] = {"<", "<=", ">", ">=", "!=", "<", ">", "=="};
    static const char *const roundings[] = {"", "_rte", "_rtp", "_rtn"};
    const int lanes = type.lanes;
    const enum element mask =
        is_float(type) ? (type.element == FLOAT ? INT : LONG) : type.element & ~1U;
    switch (letter) {
    case 'T': fputs(type_name(type), generator->out); break;
    case 'U': fputs(type_name((struct type){mask + 1, lanes}), generator->out); break;
    case 'M': fputs(type_name((struct type){mask, lanes}), generator->out); break;
    case 'S': fputs(type_name((struct type){SHORT, lanes}), generator->out); break;
    case 'R': fputs(roundings[below(generator, COUNT_OF(roundings))], generator->out); break;
    case 'r': fputs(relations[below(generator, COUNT_OF(relations))], generator->out); break;
    case 'k': literal(generator, type); break;
    case 'c': condition(generator, depth); break;
    case 'v': expand(generator, type, is_float(type) ? "TAME($T, $e)" : "$e", depth); break;
    case 'e': expression(generator, type, depth); break;
    case 's': expression(generator, scalar(type.element), depth); break;
    case 'u': expression(generator, (struct type){mask + 1, lanes}, depth); break;
    case 'm': expression(generator, (struct type){mask, lanes}, depth); break;
    case 'h': expression(generator, (struct type){SHORT, lanes}, depth); break;
    case 'w': expression(generator, scalar(UINT), depth); break;
    case 'i': expression(generator, scalar(below(generator, FLOAT)), depth); break;
    case 'x': expression(generator, (struct type){below(generator, FLOAT), lanes}, depth); break;
    default: expression(generator, (struct type){FLOAT + below(generator, 2), lanes}, depth); break;
    }
}

static void expand(struct generator *generator, struct type type, const char *text, int depth) {
    for (; *text; text++)
        if (*text == '$')
            substitute(generator, type, *++text, depth);
        else
            fputc(*text, generator->out);
}

void emit(struct generator *generator, struct type type, const char *format, ...) {
    static const int depths[] = {0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, MAX_DEPTH};
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    expand(generator, type, text, depths[below(generator, COUNT_OF(depths))]);
}
