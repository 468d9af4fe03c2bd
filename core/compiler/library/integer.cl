/* The integer functions. Signed arithmetic that may wrap is done without the sign. */
#include "builtin.inc"

#if BITS == 8
#define SIGNED_NAME char
#elif BITS == 16
#define SIGNED_NAME short
#elif BITS == 32
#define SIGNED_NAME int
#else
#define SIGNED_NAME long
#endif
typedef PASTE(u, SIGNED_NAME) word;

#ifdef KIND_i
typedef SIGNED_NAME integer;
#define HIGHEST ((integer)((word)-1 >> 1))
#else
typedef word integer;
#define HIGHEST ((integer)-1)
#endif
#define LOWEST ((integer)~HIGHEST)

word BUILTIN(abs_diff)(integer x, integer y) { return (word)max(x, y) - (word)min(x, y); }
integer BUILTIN(hadd)(integer x, integer y) { return (x & y) + ((x ^ y) >> 1); }
integer BUILTIN(rhadd)(integer x, integer y) { return (x | y) - ((x ^ y) >> 1); }

integer BUILTIN(mad_hi)(integer a, integer b, integer c) { return (word)mul_hi(a, b) + (word)c; }

integer BUILTIN(rotate)(integer x, integer count) {
    const uint left = (uint)count % BITS;
    return (word)x << left | (word)x >> (BITS - left) % BITS;
}

integer BUILTIN(add_sat)(integer x, integer y) {
    const integer sum = (word)x + (word)y;
    return y > 0 ? (sum < x ? HIGHEST : sum) : sum > x ? LOWEST : sum;
}

integer BUILTIN(sub_sat)(integer x, integer y) {
    const integer difference = (word)x - (word)y;
    return y > 0 ? (difference > x ? LOWEST : difference) : difference < x ? HIGHEST : difference;
}

/* The result fits if the upper word of the full one only repeats its sign. */
integer BUILTIN(mad_sat)(integer a, integer b, integer c) {
    const word lower = 1U * (word)a * (word)b + (word)c;
    const integer upper = (word)mul_hi(a, b) + (lower < (word)c) - (c < 0);
    return upper == -((integer)lower < 0) ? (integer)lower : upper < 0 ? LOWEST : HIGHEST;
}
