/* Made by generate.sollya: asin x = x + x^3 p(x^2). */
#if BITS == 32
/* Error 2^-27. */
static real asin_polynomial(real x) {
    real p = 0x1.5959aap-5f;
    p = mul_add(p, x, 0x1.8c415ap-6f);
    p = mul_add(p, x, 0x1.747b72p-5f);
    p = mul_add(p, x, 0x1.330206p-4f);
    p = mul_add(p, x, 0x1.5555c8p-3f);
    return p;
}
#else
/* Error 2^-55. */
static real asin_polynomial(real x) {
    real p = 0x1.056d6c811bcb5p-5;
    p = mul_add(p, x, -0x1.09d3283354289p-6);
    p = mul_add(p, x, 0x1.3ff4a9908979ep-6);
    p = mul_add(p, x, 0x1.abcf5cd7f42b6p-8);
    p = mul_add(p, x, 0x1.8ec2fca6002c5p-7);
    p = mul_add(p, x, 0x1.c6fdc1aaa59bcp-7);
    p = mul_add(p, x, 0x1.1c6be1a68770bp-6);
    p = mul_add(p, x, 0x1.6e89f440197a8p-6);
    p = mul_add(p, x, 0x1.f1c72c38fb342p-6);
    p = mul_add(p, x, 0x1.6db6db427a4f8p-5);
    p = mul_add(p, x, 0x1.333333336e80fp-4);
    p = mul_add(p, x, 0x1.555555555539p-3);
    return p;
}
#endif
