/* Made by generate.sollya: tan x = x + x^3 p(x^2). */
#if BITS == 32
/* Error 2^-29. */
static real tan_polynomial(real x) {
    real p = 0x1.2c24fp-8f;
    p = mul_add(p, x, -0x1.4dac72p-12f);
    p = mul_add(p, x, 0x1.6d74aep-7f);
    p = mul_add(p, x, 0x1.5ab808p-6f);
    p = mul_add(p, x, 0x1.bb0b96p-5f);
    p = mul_add(p, x, 0x1.110c88p-3f);
    p = mul_add(p, x, 0x1.555564p-2f);
    return p;
}
#else
/* Error 2^-56. */
static real tan_polynomial(real x) {
    real p = 0x1.5f14d47d060ep-16;
    p = mul_add(p, x, -0x1.7aa36692f3d5dp-15);
    p = mul_add(p, x, 0x1.79360dcabf2d8p-14);
    p = mul_add(p, x, -0x1.c376fc7b5d85ep-16);
    p = mul_add(p, x, 0x1.1f17897f17411p-13);
    p = mul_add(p, x, 0x1.d1fcd0209649dp-13);
    p = mul_add(p, x, 0x1.38046801c77e5p-11);
    p = mul_add(p, x, 0x1.7d5a2f26297ebp-10);
    p = mul_add(p, x, 0x1.d6d94caeed4e4p-9);
    p = mul_add(p, x, 0x1.226e11a7da327p-7);
    p = mul_add(p, x, 0x1.664f49aed70cap-6);
    p = mul_add(p, x, 0x1.ba1ba1b448919p-5);
    p = mul_add(p, x, 0x1.11111111185d6p-3);
    p = mul_add(p, x, 0x1.55555555554efp-2);
    return p;
}
#endif
