/* Made by generate.sollya: tanh x = x + x^3 p(x^2). */
#if BITS == 32
/* Error 2^-27. */
static real tanh_polynomial(real x) {
    real p = -0x1.758facp-8f;
    p = mul_add(p, x, 0x1.5211c4p-6f);
    p = mul_add(p, x, -0x1.b838ap-5f);
    p = mul_add(p, x, 0x1.110704p-3f);
    p = mul_add(p, x, -0x1.555532p-2f);
    return p;
}
#else
/* Error 2^-56. */
static real tanh_polynomial(real x) {
    real p = -0x1.0da4a0f0b86p-16;
    p = mul_add(p, x, 0x1.438fb8f54f75ep-14);
    p = mul_add(p, x, -0x1.df54cb712c3bcp-13);
    p = mul_add(p, x, 0x1.3365faf254712p-11);
    p = mul_add(p, x, -0x1.7d689f11f3df3p-10);
    p = mul_add(p, x, 0x1.d6cf279954ce4p-9);
    p = mul_add(p, x, -0x1.226e1627b6e15p-7);
    p = mul_add(p, x, 0x1.664f477aa8e77p-6);
    p = mul_add(p, x, -0x1.ba1ba1b504efap-5);
    p = mul_add(p, x, 0x1.111111110aca6p-3);
    p = mul_add(p, x, -0x1.55555555554ffp-2);
    return p;
}
#endif
