/* convert_*, vstore_half and vload_half in every rounding mode, against MPFR. Numbers travel as
 * 64-bit words: an integer extended, a float as its bits. */
#include "device.h"
#include "suite.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mpfr.h>

static const struct type {
    const char *name;
    int bits;
    bool is_signed;
    int digits; /* 0 for an integer */
} types[] = {
    {"uchar", 8},
    {"char", 8, true},
    {"ushort", 16},
    {"short", 16, true},
    {"uint", 32},
    {"int", 32, true},
    {"ulong", 64},
    {"long", 64, true},
    {"half", 16, true, 11},
    {"float", 32, true, 24},
    {"double", 64, true, 53},
};

static const struct {
    const char *suffix;
    mpfr_rnd_t rounding;
} modes[] = {{"_rte", MPFR_RNDN}, {"_rtz", MPFR_RNDZ}, {"_rtp", MPFR_RNDU}, {"_rtn", MPFR_RNDD}};

enum { MODES = COUNT_OF(modes), RESULTS = COUNT_OF(types) * MODES, SAMPLES = 2048 };

static int bias_of(const struct type *type) { return (1 << (type->bits - type->digits - 1)) - 1; }

static void decode(mpfr_ptr number, const struct type *type, uint64_t word) {
    const int unused = 64 - type->bits;
    if (!type->digits) {
        if (type->is_signed)
            mpfr_set_sj(number, (int64_t)(word << unused) >> unused, MPFR_RNDN);
        else
            mpfr_set_uj(number, word << unused >> unused, MPFR_RNDN);
        return;
    }
    const uint64_t one = 1ULL << (type->digits - 1), fraction = word % one;
    const int bias = bias_of(type), field = (int)(word / one) & (2 * bias + 1);
    if (field > 2 * bias)
        mpfr_set_d(number, fraction ? NAN : INFINITY, MPFR_RNDN);
    else
        mpfr_set_uj_2exp(number, field ? one + fraction : 2 * fraction,
                         field - bias - type->digits + 1, MPFR_RNDN);
    mpfr_setsign(number, number, word >> (type->bits - 1) & 1, MPFR_RNDN);
}

static void round_to_float(mpfr_ptr number, const struct type *type, mpfr_rnd_t rounding) {
    const mpfr_exp_t lowest = mpfr_get_emin(), highest = mpfr_get_emax();
    const int inexact = mpfr_prec_round(number, type->digits, rounding);
    mpfr_set_emin(3 - bias_of(type) - type->digits);
    mpfr_set_emax(bias_of(type) + 1);
    mpfr_subnormalize(number, mpfr_check_range(number, inexact, rounding), rounding);
    mpfr_set_emin(lowest);
    mpfr_set_emax(highest);
}

static void round_to_integer(mpfr_ptr number, const struct type *type, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(bound, 64);
    const uint64_t lowest = type->is_signed ? 1ULL << (type->bits - 1) : 0;
    if (mpfr_nan_p(number))
        mpfr_set_zero(number, 1);
    mpfr_rint(number, number, rounding);
    decode(bound, type, lowest);
    mpfr_max(number, number, bound, MPFR_RNDN);
    decode(bound, type, lowest - 1);
    mpfr_min(number, number, bound, MPFR_RNDN);
}

static bool is_f32_denormal(const struct type *type, mpfr_srcptr number) {
    return type->digits == 24 && mpfr_regular_p(number) && mpfr_get_exp(number) <= -126;
}

static bool is_right(const struct type *from, const struct type *to, mpfr_rnd_t rounding,
                     uint64_t in, uint64_t out) {
    MPFR_DECL_INIT(got, 64);
    mpfr_t wanted;
    mpfr_init2(wanted, 64);
    decode(got, to, out);
    decode(wanted, from, in);
    const bool may_flush = is_f32_denormal(from, wanted) || is_f32_denormal(to, wanted);
    (to->digits ? round_to_float : round_to_integer)(wanted, to, rounding);
    const bool is_same =
        mpfr_equal_p(got, wanted) && (!to->digits || !mpfr_signbit(got) == !mpfr_signbit(wanted));
    const bool result =
        is_same || (mpfr_nan_p(got) && mpfr_nan_p(wanted)) || (may_flush && mpfr_zero_p(got));
    mpfr_clear(wanted);
    return result;
}

/* What cannot round takes one mode. */
static bool is_tested(const struct type *from, const struct type *to, int mode) {
    if ((from->digits == 53 || to->digits == 53) && !has_f64(test_client))
        return false;
    if (from->digits == 11)
        return to->digits == 24 && mode == 0;
    if (to->digits == 11)
        return from->digits > 0;
    return mode == 0 || from->digits || (to->digits && from->bits > to->digits);
}

static void write_conversion(FILE *text, const struct type *to, int mode) {
    const char *suffix = modes[mode].suffix;
    const int index = (int)(to - types) * MODES + mode;
    if (to->digits == 11)
        fprintf(text, "        vstore_half%s(x, 0, (global half *)(out + %d));\n", suffix, index);
    else if (to->digits)
        fprintf(text, "        out[%d] = as_%s(convert_%s%s(x));\n", index,
                to->bits == 32 ? "uint" : "ulong", to->name, suffix);
    else
        fprintf(text, "        out[%d] = convert_%s_sat%s(x);\n", index, to->name, suffix);
}

static void write_body(FILE *text, const void *context) {
    (void)context;
    fprintf(text,
            "    in += get_global_id(0);\n"
            "    out += %d * get_global_id(0);\n",
            RESULTS);
    for (const struct type *from = types; from < types + COUNT_OF(types); from++) {
        fprintf(text, "    if (choice == %td) {\n", from - types);
        if (from->digits == 11)
            fputs("        float x = vload_half(0, (global const half *)in);\n", text);
        else if (is_tested(from, from, 0))
            fprintf(text, "        %s x = *(global const %s *)in;\n", from->name, from->name);
        for (int i = 0; i < RESULTS; i++)
            if (is_tested(from, &types[i / MODES], i % MODES))
                write_conversion(text, &types[i / MODES], i % MODES);
        fputs("    }\n", text);
    }
}

/* Runs of equal bits, give or take one, make ties and the ends of ranges common. */
static uint64_t sample(uint64_t *state, const struct type *type) {
    static const int exponents[] = {-2000, -150, -127, -26, -24, -15, -2,  0,
                                    6,     14,   23,   30,  62,  126, 2000};
    uint64_t bits = test_random(state);
    const uint64_t choice = test_random(state);
    const int top = type->digits ? type->digits : type->bits;
    bits = (choice & 1 ? bits : 0) << (choice >> 8) % top;
    bits += (choice & 2 ? 1ULL << (choice >> 16) % top : 0) + (choice >> 24) % 3 - 1;
    if (!type->digits)
        return bits;
    const int bias = bias_of(type);
    const int field =
        bias + exponents[(choice >> 32) % COUNT_OF(exponents)] + (int)((choice >> 48) % 3);
    return (choice >> 63) << (type->bits - 1) | (bits & ((1ULL << (top - 1)) - 1)) |
           (uint64_t)fmin(fmax(field, 0), 2 * bias + 1) << (top - 1);
}

static void check_source(kiln_kernel *kernel, const struct type *from) {
    const size_t count = from->digits == 11 ? 1 << 16 : SAMPLES;
    uint64_t state = from - types, *in = calloc(count, sizeof *in);
    for (size_t i = 0; i < count; i++)
        in[i] = from->digits == 11 ? i : sample(&state, from);
    uint64_t *out = map_run(test_client, kernel, (int)(from - types), count, in, sizeof *in,
                            RESULTS * sizeof *out);
    for (int result = 0; result < RESULTS; result++) {
        const struct type *to = &types[result / MODES];
        const int mode = result % MODES;
        for (size_t i = is_tested(from, to, mode) ? 0 : count; i < count; i++)
            if (!is_right(from, to, modes[mode].rounding, in[i], out[i * RESULTS + result]))
                ck_abort_msg("%s %" PRIx64 " to %s%s is not %" PRIx64, from->name, in[i], to->name,
                             modes[mode].suffix, out[i * RESULTS + result]);
    }
    free(in);
    free(out);
}

START_TEST(conversions_round_and_saturate) {
    kiln_kernel *kernel = map_compile(test_client, "ulong", "ulong", write_body, NULL);
    for (size_t type = 0; type < COUNT_OF(types); type++)
        check_source(kernel, &types[type]);
    kiln_kernel_release(kernel);
    mpfr_free_cache();
}
END_TEST

void add_conversions(Suite *suite) {
    tcase_add_test(test_case(suite, "conversions"), conversions_round_and_saturate);
}
