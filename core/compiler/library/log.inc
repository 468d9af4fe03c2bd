/* The heart of the logarithms: x = 2^k (1 + f), with 1 + f between the roots of 1/2 and of 2. */

/* For a positive finite x. Gives f, and k. */
static real split_log(real x, real *k) {
    const bool is_denormal = x < LEAST_NORMAL;
    const word lowest = as_word(EITHER(0x1.6a09e6p-1, 0x1.6a09ep-1));
    const word shifted = as_word(is_denormal ? x * WHOLE : x) + (as_word(REAL(1.)) - lowest);
    *k = (int)(shifted >> FRACTION_BITS) - (is_denormal ? BIAS + FRACTION_BITS : BIAS);
    return as_real((shifted & FRACTION_MASK) + lowest) - 1;
}

/* A logarithm of x, from the `result` that holds where x is positive and finite. */
static real finish_log(real x, real result) {
    return x > 0 ? (x < INF ? result : x) : x == 0 ? -INF : NOT_A_NUMBER;
}
