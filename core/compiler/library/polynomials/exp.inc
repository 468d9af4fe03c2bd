/* Made by generate.sollya: e^x - 1 = x + x^2 p(x). */
#if BITS == 32
/* Error 2^-26. */
static real exp_polynomial(real x) {
    real p = 0x1.6d069cp-10f;
    p = mul_add(p, x, 0x1.122ae6p-7f);
    p = mul_add(p, x, 0x1.555532p-5f);
    p = mul_add(p, x, 0x1.5554acp-3f);
    p = mul_add(p, x, 0x1p-1f);
    return p;
}
#else
/* Error 2^-55. */
static real exp_polynomial(real x) {
    real p = 0x1.aeff663f8164p-26;
    p = mul_add(p, x, 0x1.28a437eb9441fp-22);
    p = mul_add(p, x, 0x1.71de3a32045p-19);
    p = mul_add(p, x, 0x1.a019a528721a3p-16);
    p = mul_add(p, x, 0x1.a01a0190f75f1p-13);
    p = mul_add(p, x, 0x1.6c16c17f95c0ap-10);
    p = mul_add(p, x, 0x1.11111111151a9p-7);
    p = mul_add(p, x, 0x1.5555555552003p-5);
    p = mul_add(p, x, 0x1.5555555555544p-3);
    p = mul_add(p, x, 0x1.0000000000005p-1);
    return p;
}
#endif
