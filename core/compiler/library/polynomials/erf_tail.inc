/* Made by generate.sollya: log2 erfc(1 + x) = p(x). */
#if BITS == 32
/* Error 2^-27. */
static real erf_tail_polynomial(real x) {
    real p = 0x1.169284p-12f;
    p = mul_add(p, x, -0x1.580ca4p-9f);
    p = mul_add(p, x, 0x1.d307b8p-7f);
    p = mul_add(p, x, -0x1.ea5dfap-5f);
    p = mul_add(p, x, -0x1.3763ep0f);
    p = mul_add(p, x, -0x1.e7531ap1f);
    p = mul_add(p, x, -0x1.558eaep1f);
    return p;
}
#else
/* Error 2^-57. */
static real erf_tail_polynomial(real x) {
    real p = 0x1.a2c05f8fa1506p-40;
    p = mul_add(p, x, -0x1.6b29f8c4dd8f2p-35);
    p = mul_add(p, x, 0x1.224abfd904e18p-31);
    p = mul_add(p, x, -0x1.1a6ec76b4d96dp-28);
    p = mul_add(p, x, 0x1.6fdbc8266f327p-26);
    p = mul_add(p, x, -0x1.410b2f09a2ba1p-24);
    p = mul_add(p, x, 0x1.2c8d9cff67217p-23);
    p = mul_add(p, x, 0x1.bd9abe506dfc7p-23);
    p = mul_add(p, x, -0x1.8f173da76372p-19);
    p = mul_add(p, x, 0x1.d137a34ac5066p-17);
    p = mul_add(p, x, -0x1.48b25d60a185p-15);
    p = mul_add(p, x, 0x1.3e06d3c65deefp-15);
    p = mul_add(p, x, 0x1.6703e99560e67p-12);
    p = mul_add(p, x, -0x1.7603e96f69b8ep-9);
    p = mul_add(p, x, 0x1.da57649d4ffp-7);
    p = mul_add(p, x, -0x1.eb313688d7964p-5);
    p = mul_add(p, x, -0x1.37627e9b5c91p0);
    p = mul_add(p, x, -0x1.e75328fe78c49p1);
    p = mul_add(p, x, -0x1.558eada6637f3p1);
    return p;
}
#endif
