/* Made by generate.sollya: cos x = 1 + x^2 p(x^2). */
#if BITS == 32
/* Error 2^-32. */
static real cos_polynomial(real x) {
    real p = 0x1.999998p-16f;
    p = mul_add(p, x, -0x1.6c0b06p-10f);
    p = mul_add(p, x, 0x1.555548p-5f);
    p = mul_add(p, x, -0x1p-1f);
    return p;
}
#else
/* Error 2^-63. */
static real cos_polynomial(real x) {
    real p = -0x1.8f9e9abbe1358p-37;
    p = mul_add(p, x, 0x1.1ee9cb6455388p-29);
    p = mul_add(p, x, -0x1.27e4f7d74569ep-22);
    p = mul_add(p, x, 0x1.a01a019c66cap-16);
    p = mul_add(p, x, -0x1.6c16c16c14e3fp-10);
    p = mul_add(p, x, 0x1.555555555554ap-5);
    p = mul_add(p, x, -0x1p-1);
    return p;
}
#endif
