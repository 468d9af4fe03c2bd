/* Made by generate.sollya: 2 atanh x = 2 x + 2/3 x^3 + x^5 p(x^2). */
#if BITS == 32
/* Error 2^-36. */
static real atanh_polynomial(real x) {
    real p = 0x1.dfa3b4p-3f;
    p = mul_add(p, x, 0x1.245278p-2f);
    p = mul_add(p, x, 0x1.999ap-2f);
    return p;
}
#else
/* Error 2^-66. */
static real atanh_polynomial(real x) {
    real p = 0x1.0e4c0c630a247p-3;
    p = mul_add(p, x, 0x1.0f7ef257e4464p-3);
    p = mul_add(p, x, 0x1.3b1ef62450546p-3);
    p = mul_add(p, x, 0x1.745ce9ae525a5p-3);
    p = mul_add(p, x, 0x1.c71c722df7e32p-3);
    p = mul_add(p, x, 0x1.249249245774dp-2);
    p = mul_add(p, x, 0x1.9999999999b33p-2);
    return p;
}
#endif
