/* The native_ functions. They rest on seven that a target may have in hardware; where it has not,
 * those are the ordinary functions. */
#include "real.inc"

real BUILTIN(native_divide)(real x, real y) { return x / y; }
real BUILTIN(native_sqrt)(real x) { return sqrt(x); }
real BUILTIN(native_rsqrt)(real x) { return 1 / sqrt(x); }
real BUILTIN(native_exp2)(real x) { return exp2(x); }
real BUILTIN(native_log2)(real x) { return log2(x); }
real BUILTIN(native_sin)(real x) { return sin(x); }
real BUILTIN(native_cos)(real x) { return cos(x); }

real BUILTIN(native_recip)(real x) { return native_divide(REAL(1.), x); }
real BUILTIN(native_exp)(real x) { return native_exp2(x * LOG2_E); }
real BUILTIN(native_exp10)(real x) { return native_exp2(x * LOG2_10); }
real BUILTIN(native_log)(real x) { return native_log2(x) * LN2; }
real BUILTIN(native_log10)(real x) { return native_log2(x) * REAL(0.30102999566398119521); }
real BUILTIN(native_powr)(real x, real y) { return native_exp2(y * native_log2(x)); }
real BUILTIN(native_tan)(real x) { return native_divide(native_sin(x), native_cos(x)); }
