/* Made by generate.sollya: erfc(a) e^(a^2) (a + 3) = p((a - 3) / (a + 3)). */
#if BITS == 32
/* Error 2^-25. */
static real erfc_polynomial(real x) {
    real p = -0x1.2df13cp-12f;
    p = mul_add(p, x, 0x1.746becp-9f);
    p = mul_add(p, x, -0x1.616018p-10f);
    p = mul_add(p, x, -0x1.b6b9e6p-6f);
    p = mul_add(p, x, 0x1.e9af6ep-4f);
    p = mul_add(p, x, -0x1.3dec7ap-2f);
    p = mul_add(p, x, 0x1.2e323cp-1f);
    p = mul_add(p, x, -0x1.c44c42p-1f);
    p = mul_add(p, x, 0x1.12f21ep0f);
    return p;
}
#else
/* Error 2^-53. */
static real erfc_polynomial(real x) {
    real p = -0x1.3599ed735b303p-27;
    p = mul_add(p, x, 0x1.f3edf6917e02ap-33);
    p = mul_add(p, x, 0x1.d9fb5e0ec4026p-25);
    p = mul_add(p, x, 0x1.52b0349e8a724p-25);
    p = mul_add(p, x, -0x1.01368b4c183f1p-22);
    p = mul_add(p, x, -0x1.ac7f881d58e04p-22);
    p = mul_add(p, x, 0x1.0d3276351f74dp-20);
    p = mul_add(p, x, 0x1.7256905f4693ap-19);
    p = mul_add(p, x, -0x1.3ed0f1a91068ep-18);
    p = mul_add(p, x, -0x1.25109ba347342p-16);
    p = mul_add(p, x, 0x1.fe009f5aaa537p-16);
    p = mul_add(p, x, 0x1.c324914bf5f63p-14);
    p = mul_add(p, x, -0x1.2239002694462p-12);
    p = mul_add(p, x, -0x1.1f78ddfca0dc1p-11);
    p = mul_add(p, x, 0x1.8dae3a2c0cbc4p-9);
    p = mul_add(p, x, -0x1.3dd3e738d15fap-10);
    p = mul_add(p, x, -0x1.b78993d6b7202p-6);
    p = mul_add(p, x, 0x1.e995f11b1faap-4);
    p = mul_add(p, x, -0x1.3deb21415dcaep-2);
    p = mul_add(p, x, 0x1.2e326945de24ap-1);
    p = mul_add(p, x, -0x1.c44c471baa376p-1);
    p = mul_add(p, x, 0x1.12f21ddd9f5e2p0);
    return p;
}
#endif
