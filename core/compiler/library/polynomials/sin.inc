/* Made by generate.sollya: sin x = x + x^3 p(x^2). */
#if BITS == 32
/* Error 2^-27. */
static real sin_polynomial(real x) {
    real p = -0x1.990f92p-13f;
    p = mul_add(p, x, 0x1.1106aep-7f);
    p = mul_add(p, x, -0x1.555544p-3f);
    return p;
}
#else
/* Error 2^-57. */
static real sin_polynomial(real x) {
    real p = 0x1.5d8d6e1091e0bp-33;
    p = mul_add(p, x, -0x1.ae5e52092adc7p-26);
    p = mul_add(p, x, 0x1.71de355c5f14p-19);
    p = mul_add(p, x, -0x1.a01a019befb93p-13);
    p = mul_add(p, x, 0x1.111111110f751p-7);
    p = mul_add(p, x, -0x1.5555555555548p-3);
    return p;
}
#endif
