/* Made by generate.sollya: from z = 10 on, the sum in Stirling's series is p(1 / z^2) / z. */
#if BITS == 32
/* Error 2^-33. */
static real stirling_polynomial(real x) {
    real p = 0x1.a01a02p-11f;
    p = mul_add(p, x, -0x1.6c16c2p-9f);
    p = mul_add(p, x, 0x1.555556p-4f);
    return p;
}
#else
/* Error 2^-54. */
static real stirling_polynomial(real x) {
    real p = 0x1.a41a41a41a41ap-8;
    p = mul_add(p, x, -0x1.f6ab0d9993c7dp-10);
    p = mul_add(p, x, 0x1.b951e2b18ff23p-11);
    p = mul_add(p, x, -0x1.3813813813814p-11);
    p = mul_add(p, x, 0x1.a01a01a01a01ap-11);
    p = mul_add(p, x, -0x1.6c16c16c16c17p-9);
    p = mul_add(p, x, 0x1.5555555555555p-4);
    return p;
}
#endif
