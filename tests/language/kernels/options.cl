/* What the build options for math change. */
#include "check.h"

TEST(exact, 1) {
    BEGIN;
    CHECK(F(1.0f) / 3 == 0x1.555556p-2f && F(10.0f) / F(49.0f) == 10.0f / 49.0f);
    CHECK(F(0x1.fffffep127f) / F(0x1.fffffcp126f) == 0x1.000002p1f);
    CHECK(sqrt(F(2.0f)) == M_SQRT2_F && sqrt(F(0x1.fffffep-1f)) == 0x1.fffffep-1f);
    END;
}

TEST(relaxed, 1) {
    BEGIN;
    const float x = F(2.0f);
    const float8 got =
        (float8)(exp(x), log(x), exp10(x), log10(x), sin(x), cos(x), rsqrt(x), sqrt(x) / x);
    const float8 right = (float8)(7.389056f, M_LN2_F, 100, 0.30103f, 0.909297f, -0.416147f,
                                  M_SQRT1_2_F, M_SQRT1_2_F);
    CHECK(all(fabs(got - right) < 1e-3f * fabs(right)));
    END;
}
