/* Made by generate.sollya: log(1 + x) = x + x^2 p(x). */
#if BITS == 32
/* Error 2^-27. */
static real log_polynomial(real x) {
    real p = -0x1.384e4cp-4f;
    p = mul_add(p, x, 0x1.086468p-3f);
    p = mul_add(p, x, -0x1.0f400cp-3f);
    p = mul_add(p, x, 0x1.226da2p-3f);
    p = mul_add(p, x, -0x1.5425b8p-3f);
    p = mul_add(p, x, 0x1.99a41cp-3f);
    p = mul_add(p, x, -0x1.000432p-2f);
    p = mul_add(p, x, 0x1.55555p-2f);
    p = mul_add(p, x, -0x1.fffff8p-2f);
    return p;
}
#else
/* Error 2^-58. */
static real log_polynomial(real x) {
    real p = -0x1.92fc9fca786fap-6;
    p = mul_add(p, x, 0x1.d6c2aba0b3df5p-5);
    p = mul_add(p, x, -0x1.019d918ae2ea4p-4);
    p = mul_add(p, x, 0x1.ba7f0454a15a4p-5);
    p = mul_add(p, x, -0x1.b3a7a226addb5p-5);
    p = mul_add(p, x, 0x1.dcae3b51363c2p-5);
    p = mul_add(p, x, -0x1.00e0ad4216641p-4);
    p = mul_add(p, x, 0x1.116aef55b2f9fp-4);
    p = mul_add(p, x, -0x1.2487abb99ac53p-4);
    p = mul_add(p, x, 0x1.3b0d405965a4bp-4);
    p = mul_add(p, x, -0x1.55558d9f6813p-4);
    p = mul_add(p, x, 0x1.745d5d0ff77cbp-4);
    p = mul_add(p, x, -0x1.999999e290cc9p-4);
    p = mul_add(p, x, 0x1.c71c7003d8411p-4);
    p = mul_add(p, x, -0x1.fffffff729124p-4);
    p = mul_add(p, x, 0x1.24924927ceef4p-3);
    p = mul_add(p, x, -0x1.5555555566deep-3);
    p = mul_add(p, x, 0x1.9999999993ae3p-3);
    p = mul_add(p, x, -0x1.ffffffffffebap-3);
    p = mul_add(p, x, 0x1.5555555555574p-2);
    p = mul_add(p, x, -0x1p-1);
    return p;
}
#endif
