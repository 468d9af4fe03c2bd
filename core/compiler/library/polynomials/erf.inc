/* Made by generate.sollya: erf x = x p(x^2). */
#if BITS == 32
/* Error 2^-24. */
static real erf_polynomial(real x) {
    real p = -0x1.268bc2p-11f;
    p = mul_add(p, x, 0x1.420828p-8f);
    p = mul_add(p, x, -0x1.b5937p-6f);
    p = mul_add(p, x, 0x1.ce077cp-4f);
    p = mul_add(p, x, -0x1.81266p-2f);
    p = mul_add(p, x, 0x1.20dd74p0f);
    return p;
}
#else
/* Error 2^-56. */
static real erf_polynomial(real x) {
    real p = -0x1.ab15c51d2ebebp-31;
    p = mul_add(p, x, 0x1.d6e3ddfeb1f49p-27);
    p = mul_add(p, x, -0x1.5bfe76384472p-23);
    p = mul_add(p, x, 0x1.b97e44280cfb9p-20);
    p = mul_add(p, x, -0x1.f4ca204c771c5p-17);
    p = mul_add(p, x, 0x1.f9a2b75531772p-14);
    p = mul_add(p, x, -0x1.c02db0149d904p-11);
    p = mul_add(p, x, 0x1.565bccf7e2856p-8);
    p = mul_add(p, x, -0x1.b82ce311ee09bp-6);
    p = mul_add(p, x, 0x1.ce2f21a0408d1p-4);
    p = mul_add(p, x, -0x1.812746b0379b2p-2);
    p = mul_add(p, x, 0x1.20dd750429b6dp0);
    return p;
}
#endif
