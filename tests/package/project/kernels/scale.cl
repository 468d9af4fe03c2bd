/* Text that must stay text: "quotes", a \ backslash, ??/ and ünïcode. */
#include "factor.h"

/* The check at build time takes one branch, and the program the other. */
#if SIGN < 0
#include "../kernels/negate.inc"
#else
#define SIGNED(x) (x)
#endif

__kernel void scale(__global int *out, int x) { *out = SIGNED(FACTOR * x + OFFSET); }
