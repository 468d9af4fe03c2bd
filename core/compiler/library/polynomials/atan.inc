/* Made by generate.sollya: atan x = x + x^3 p(x^2). */
#if BITS == 32
/* Error 2^-25. */
static real atan_polynomial(real x) {
    real p = 0x1.7ec1c4p-9f;
    p = mul_add(p, x, -0x1.0c23fep-6f);
    p = mul_add(p, x, 0x1.61f756p-5f);
    p = mul_add(p, x, -0x1.3553f4p-4f);
    p = mul_add(p, x, 0x1.b4dfdcp-4f);
    p = mul_add(p, x, -0x1.230abp-3f);
    p = mul_add(p, x, 0x1.9978eep-3f);
    p = mul_add(p, x, -0x1.5554dcp-2f);
    return p;
}
#else
/* Error 2^-54. */
static real atan_polynomial(real x) {
    real p = -0x1.53e5c94348b72p-16;
    p = mul_add(p, x, 0x1.d3bb11406b765p-13);
    p = mul_add(p, x, -0x1.312a3f0dfb77ep-10);
    p = mul_add(p, x, 0x1.f96cc734222ebp-9);
    p = mul_add(p, x, -0x1.2cf76bf20e848p-7);
    p = mul_add(p, x, 0x1.162c3d97e979ep-6);
    p = mul_add(p, x, -0x1.a726a91b49509p-6);
    p = mul_add(p, x, 0x1.1715db019349p-5);
    p = mul_add(p, x, -0x1.4f4521ca52068p-5);
    p = mul_add(p, x, 0x1.7ee3f62d7830bp-5);
    p = mul_add(p, x, -0x1.ad32ba4e0c7bbp-5);
    p = mul_add(p, x, 0x1.e1781735b887ep-5);
    p = mul_add(p, x, -0x1.11089d02de0dfp-4);
    p = mul_add(p, x, 0x1.3b12b2e8e2d48p-4);
    p = mul_add(p, x, -0x1.745d02310537cp-4);
    p = mul_add(p, x, 0x1.c71c709e19f6ap-4);
    p = mul_add(p, x, -0x1.2492491fa2135p-3);
    p = mul_add(p, x, 0x1.999999998411p-3);
    p = mul_add(p, x, -0x1.555555555544cp-2);
    return p;
}
#endif
