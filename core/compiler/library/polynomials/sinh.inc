/* Made by generate.sollya: sinh x = x + x^3 p(x^2). */
#if BITS == 32
/* Error 2^-25. */
static real sinh_polynomial(real x) {
    real p = 0x1.ab3fdp-13f;
    p = mul_add(p, x, 0x1.10f768p-7f);
    p = mul_add(p, x, 0x1.555598p-3f);
    return p;
}
#else
/* Error 2^-61. */
static real sinh_polynomial(real x) {
    real p = 0x1.b52ebddfa9c53p-41;
    p = mul_add(p, x, 0x1.6118df717749ap-33);
    p = mul_add(p, x, 0x1.ae646b4d5f193p-26);
    p = mul_add(p, x, 0x1.71de3a40565e2p-19);
    p = mul_add(p, x, 0x1.a01a01a0318d8p-13);
    p = mul_add(p, x, 0x1.111111111104p-7);
    p = mul_add(p, x, 0x1.5555555555556p-3);
    return p;
}
#endif
