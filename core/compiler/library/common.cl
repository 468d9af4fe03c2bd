/* The common functions, and the math functions that take a line or two. */
#include "real.inc"

real BUILTIN(degrees)(real radians) { return radians * REAL(57.295779513082320877); }
real BUILTIN(radians)(real degrees) { return degrees * REAL(0.017453292519943295769); }
real BUILTIN(mix)(real x, real y, real a) { return mul_add(y - x, a, x); }
real BUILTIN(step)(real edge, real x) { return x < edge ? 0 : 1; }
real BUILTIN(sign)(real x) { return x > 0 ? 1 : x < 0 ? -1 : isnan(x) ? 0 : x; }

real BUILTIN(smoothstep)(real edge0, real edge1, real x) {
    const real t = clamp((x - edge0) / (edge1 - edge0), REAL(0.), REAL(1.));
    return t * t * mul_add(t, -2, 3);
}

real BUILTIN(fdim)(real x, real y) { return x <= y ? 0 : x - y; }

real BUILTIN(maxmag)(real x, real y) {
    return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y);
}

real BUILTIN(minmag)(real x, real y) {
    return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y);
}
