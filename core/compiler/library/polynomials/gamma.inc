/* Made by generate.sollya: 1 / gamma(1 + x) = 1 + x p(x). */
#if BITS == 32
/* Error 2^-25. */
static real gamma_polynomial(real x) {
    real p = -0x1.2372dp-10f;
    p = mul_add(p, x, 0x1.d1d618p-8f);
    p = mul_add(p, x, -0x1.3b7afap-7f);
    p = mul_add(p, x, -0x1.598a8p-5f);
    p = mul_add(p, x, 0x1.551238p-3f);
    p = mul_add(p, x, -0x1.5817bcp-5f);
    p = mul_add(p, x, -0x1.4fcf4p-1f);
    p = mul_add(p, x, 0x1.2788dp-1f);
    return p;
}
#else
/* Error 2^-56. */
static real gamma_polynomial(real x) {
    real p = 0x1.65ae63613dd5fp-28;
    p = mul_add(p, x, 0x1.4e2e20d60a3aep-28);
    p = mul_add(p, x, -0x1.b9e7263a3a7a8p-23);
    p = mul_add(p, x, 0x1.304ac8c09843dp-20);
    p = mul_add(p, x, -0x1.4fa9c6f4a5ed8p-20);
    p = mul_add(p, x, -0x1.51cf17a1b276bp-16);
    p = mul_add(p, x, 0x1.0c8a776e0ef81p-13);
    p = mul_add(p, x, -0x1.c364fc1909a5fp-13);
    p = mul_add(p, x, -0x1.317112c947e0bp-10);
    p = mul_add(p, x, 0x1.d919c5268cdadp-8);
    p = mul_add(p, x, -0x1.3b4af2848da62p-7);
    p = mul_add(p, x, -0x1.59af103c32395p-5);
    p = mul_add(p, x, 0x1.5512320b44009p-3);
    p = mul_add(p, x, -0x1.5815e8fa270cep-5);
    p = mul_add(p, x, -0x1.4fcf4026afa2ep-1);
    p = mul_add(p, x, 0x1.2788cfc6fb619p-1);
    return p;
}
#endif
