#include "functions.h"

#include <limits.h>
#include <stdbool.h>

#define OF_X(name) static int name(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode)
#define OF_XY(name) static int name(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_rnd_t mode)

/* MPFR's is +inf at -0. */
OF_X(rsqrt) {
    mpfr_sqrt(result, x, mode);
    return mpfr_ui_div(result, 1, result, mode);
}

OF_X(reciprocal) { return mpfr_ui_div(result, 1, x, mode); }

OF_X(log_gamma) {
    int sign;
    return mpfr_lgamma(result, &sign, x, mode);
}

OF_X(gamma_sign) {
    int sign = 1;
    mpfr_lgamma(result, &sign, x, mode);
    return mpfr_set_si(result, mpfr_integer_p(x) && mpfr_sgn(x) <= 0 ? 0 : sign, mode);
}

OF_X(frexp_fraction) {
    mpfr_exp_t exponent;
    return mpfr_frexp(&exponent, result, x, mode);
}

OF_X(frexp_exponent) { return mpfr_set_si(result, mpfr_regular_p(x) ? mpfr_get_exp(x) : 0, mode); }

OF_X(real_exponent) {
    mpfr_abs(result, x, mode);
    return mpfr_regular_p(x) ? mpfr_set_si(result, mpfr_get_exp(x) - 1, mode)
                             : mpfr_log(result, result, mode);
}

/* The call maps FP_ILOGBNAN to INT_MAX. */
OF_X(integer_exponent) {
    return mpfr_regular_p(x) ? real_exponent(result, x, mode)
                             : mpfr_set_si(result, mpfr_zero_p(x) ? INT_MIN : INT_MAX, mode);
}

OF_X(signed_fraction) {
    mpfr_frac(result, x, mode);
    if (mpfr_inf_p(x))
        mpfr_set_zero(result, mpfr_sgn(x));
    return 0;
}

/* The standard's limit just below 1 is a case of its own. */
OF_X(positive_fraction) {
    if (!mpfr_regular_p(x))
        return signed_fraction(result, x, mode);
    mpfr_floor(result, x);
    return mpfr_sub(result, x, result, mode);
}

OF_X(sign_of) {
    return mpfr_zero_p(x) ? mpfr_set(result, x, mode)
                          : mpfr_set_si(result, mpfr_nan_p(x) ? 0 : mpfr_sgn(x), mode);
}

OF_X(to_degrees) {
    mpfr_const_pi(result, mode);
    mpfr_div(result, x, result, mode);
    return mpfr_mul_ui(result, result, 180, mode);
}

OF_X(to_radians) {
    mpfr_const_pi(result, mode);
    mpfr_mul(result, x, result, mode);
    return mpfr_div_ui(result, result, 180, mode);
}

OF_XY(quotient_bits) {
    long quotient = 0;
    mpfr_remquo(result, &quotient, x, y, mode);
    return mpfr_set_si(result, mpfr_nan_p(result) ? 0 : quotient % 128, mode);
}

OF_XY(larger_magnitude) {
    const int order = mpfr_cmpabs(x, y);
    return order ? mpfr_set(result, order > 0 ? x : y, mode) : mpfr_max(result, x, y, mode);
}

OF_XY(smaller_magnitude) {
    const int order = mpfr_cmpabs(x, y);
    return order ? mpfr_set(result, order < 0 ? x : y, mode) : mpfr_min(result, x, y, mode);
}

OF_XY(step_at) { return mpfr_set_si(result, !mpfr_less_p(y, x), mode); }

/* MPFR's gives 1 for powr(1, NaN). */
OF_XY(positive_power) {
    return mpfr_nan_p(y) ? mpfr_set(result, y, mode) : mpfr_powr(result, x, y, mode);
}

OF_XY(direction) {
    mpfr_hypot(result, x, y, mode);
    return mpfr_zero_p(result) ? mpfr_set(result, x, mode) : mpfr_div(result, x, result, mode);
}

static int length3(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr y, mpfr_srcptr z, mpfr_rnd_t mode) {
    mpfr_hypot(result, x, y, mode);
    return mpfr_hypot(result, result, z, mode);
}

/* MPFR's takes time in proportion to n. */
static int root(mpfr_ptr result, mpfr_srcptr x, long n, mpfr_rnd_t mode) {
    if (!mpfr_regular_p(x) || (n > -100 && n < 100))
        return mpfr_rootn_si(result, x, n, mode);
    mpfr_setsign(result, x, n % 2 == 0 && mpfr_signbit(x), mode);
    mpfr_log(result, result, mode);
    mpfr_div_si(result, result, n, mode);
    mpfr_exp(result, result, mode);
    return mpfr_copysign(result, result, x, mode);
}

enum { HALF_LIMIT = 8192 };

const struct function functions[] = {
    {"multiply", 0, 0, "x * y", .of_xy = mpfr_mul},
    {"divide", 2.5, ROUNDED_IN_F64, "x / y", .of_xy = mpfr_div},
    {"sqrt", 3, ROUNDED_IN_F64, .of_x = mpfr_sqrt},
    {"rsqrt", 2, .of_x = rsqrt},
    {"cbrt", 2, KEEPS_EXACT, .of_x = mpfr_cbrt},
    {"hypot", 4, KEEPS_EXACT, .of_xy = mpfr_hypot},
    {"exp", 3, .of_x = mpfr_exp},
    {"exp2", 3, KEEPS_EXACT, .of_x = mpfr_exp2},
    {"exp10", 3, KEEPS_EXACT, .of_x = mpfr_exp10},
    {"expm1", 3, .of_x = mpfr_expm1},
    {"log", 3, .of_x = mpfr_log},
    {"log2", 3, KEEPS_EXACT, .of_x = mpfr_log2},
    {"log10", 3, KEEPS_EXACT, .of_x = mpfr_log10},
    {"log1p", 2, .of_x = mpfr_log1p},
    {"pow", 16, KEEPS_EXACT, .of_xy = mpfr_pow},
    {"powr", 16, KEEPS_EXACT, .of_xy = positive_power},
    {"pown", 16, KEEPS_EXACT, .of_xn = mpfr_pow_si},
    {"rootn", 16, KEEPS_EXACT, .of_xn = root},
    {"sin", 4, .of_x = mpfr_sin},
    {"cos", 4, .of_x = mpfr_cos},
    {"tan", 5, .of_x = mpfr_tan},
    {"sincos", 4, 0, "sincos(x, &r)", .of_x = mpfr_sin},
    {"sincos, cosine", 4, 0, "(sincos(x, &r), r)", .of_x = mpfr_cos},
    {"sinpi", 4, KEEPS_EXACT, .of_x = mpfr_sinpi},
    {"cospi", 4, KEEPS_EXACT, .of_x = mpfr_cospi},
    {"tanpi", 6, .of_x = mpfr_tanpi},
    {"asin", 4, .of_x = mpfr_asin},
    {"acos", 4, .of_x = mpfr_acos},
    {"atan", 5, .of_x = mpfr_atan},
    {"atan2", 6, .of_xy = mpfr_atan2},
    {"asinpi", 5, .of_x = mpfr_asinpi},
    {"acospi", 5, .of_x = mpfr_acospi},
    {"atanpi", 5, .of_x = mpfr_atanpi},
    {"atan2pi", 6, .of_xy = mpfr_atan2pi},
    {"sinh", 4, .of_x = mpfr_sinh},
    {"cosh", 4, .of_x = mpfr_cosh},
    {"tanh", 5, .of_x = mpfr_tanh},
    {"asinh", 4, .of_x = mpfr_asinh},
    {"acosh", 4, .of_x = mpfr_acosh},
    {"atanh", 5, .of_x = mpfr_atanh},
    {"erf", 16, .of_x = mpfr_erf},
    {"erfc", 16, .of_x = mpfr_erfc},
    {"tgamma", 16, .of_x = mpfr_gamma},
    /* The standard sets no limit for these five. */
    {"lgamma", 16, ABSOLUTE | ANY_ZERO, .of_x = log_gamma},
    {"degrees", 2, .of_x = to_degrees},
    {"radians", 2, .of_x = to_radians},
    {"length", 5, FINITE_ONLY, "length((real3)(x, y, z))", .of_xyz = length3},
    {"normalize", 5, FINITE_ONLY, "normalize((real2)(x, y)).x", .of_xy = direction},

    {"fma", .of_xyz = mpfr_fma},
    {"floor", .of_x = mpfr_rint_floor},
    {"ceil", .of_x = mpfr_rint_ceil},
    {"trunc", .of_x = mpfr_rint_trunc},
    {"round", .of_x = mpfr_rint_round},
    {"rint", .of_x = mpfr_rint_roundeven},
    {"fabs", .of_x = mpfr_abs},
    {"copysign", 0, FINITE_ONLY, .of_xy = mpfr_copysign},
    {"fdim", .of_xy = mpfr_dim},
    {"fmin", 0, ANY_ZERO, .of_xy = mpfr_min},
    {"fmax", 0, ANY_ZERO, .of_xy = mpfr_max},
    {"minmag", 0, ANY_ZERO, .of_xy = smaller_magnitude},
    {"maxmag", 0, ANY_ZERO, .of_xy = larger_magnitude},
    {"sign", .of_x = sign_of},
    {"step", .of_xy = step_at},
    {"fmod", .of_xy = mpfr_fmod},
    {"remainder", .of_xy = mpfr_remainder},
    {"remquo, quotient", 0, 0, "(remquo(x, y, &i), i)", .of_xy = quotient_bits},
    {"ldexp", .of_xn = mpfr_mul_2si},
    {"frexp", 0, 0, "frexp(x, &i)", .of_x = frexp_fraction},
    {"frexp, exponent", 0, 0, "(frexp(x, &i), i)", .of_x = frexp_exponent},
    {"logb", .of_x = real_exponent},
    {"ilogb", 0, 0, "(i = ilogb(x), isnan(x) && i == FP_ILOGBNAN ? INT_MAX : i)",
     .of_x = integer_exponent},
    {"modf", 0, 0, "modf(x, &r)", .of_x = signed_fraction},
    {"modf, whole", 0, 0, "(modf(x, &r), r)", .of_x = mpfr_rint_trunc},
    {"fract", 0, 0, "(z = fract(x, &r), x - r == 1 && z == nextafter((real)1, 0) ? 1 : z)",
     .of_x = positive_fraction},
    {"fract, whole", 0, 0, "(fract(x, &r), r)", .of_x = mpfr_rint_floor},
    {"lgamma_r, sign", 0, FINITE_ONLY, "(lgamma_r(x, &i), i)", .of_x = gamma_sign},

    {"native_divide", HALF_LIMIT, APPROXIMATE, .of_xy = mpfr_div},
    {"native_recip", HALF_LIMIT, APPROXIMATE, .of_x = reciprocal},
    {"native_sqrt", HALF_LIMIT, APPROXIMATE, .of_x = mpfr_sqrt},
    {"native_rsqrt", HALF_LIMIT, APPROXIMATE, .of_x = rsqrt},
    {"native_exp", HALF_LIMIT, APPROXIMATE, .of_x = mpfr_exp},
    {"native_exp2", HALF_LIMIT, APPROXIMATE, .of_x = mpfr_exp2},
    {"native_exp10", HALF_LIMIT, APPROXIMATE, .of_x = mpfr_exp10},
    {"native_log", HALF_LIMIT, APPROXIMATE | ABSOLUTE, .of_x = mpfr_log},
    {"native_log2", HALF_LIMIT, APPROXIMATE | ABSOLUTE, .of_x = mpfr_log2},
    {"native_log10", HALF_LIMIT, APPROXIMATE | ABSOLUTE, .of_x = mpfr_log10},
    {"native_powr", HALF_LIMIT, APPROXIMATE, .of_xy = mpfr_powr},
    {"native_sin", HALF_LIMIT, APPROXIMATE | ABSOLUTE, .of_x = mpfr_sin},
    {"native_cos", HALF_LIMIT, APPROXIMATE | ABSOLUTE, .of_x = mpfr_cos},
    {"native_tan", HALF_LIMIT, APPROXIMATE | ABSOLUTE, .of_x = mpfr_tan},
    {"half_divide", HALF_LIMIT, APPROXIMATE, .of_xy = mpfr_div},
    {"half_recip", HALF_LIMIT, APPROXIMATE, .of_x = reciprocal},
    {"half_log10", HALF_LIMIT, APPROXIMATE, .of_x = mpfr_log10},
    {"fast_length", HALF_LIMIT, APPROXIMATE, "fast_length((real3)(x, y, z))", .of_xyz = length3},
    {"fast_normalize", HALF_LIMIT, APPROXIMATE, "fast_normalize((real2)(x, y)).x",
     .of_xy = direction},
};

const int function_count = sizeof functions / sizeof *functions;
