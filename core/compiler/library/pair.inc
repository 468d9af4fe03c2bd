/* Arithmetic in twice the precision. A pair is the unevaluated sum of `hi` and a much smaller `lo`.
 * Nothing here may overflow. */
typedef struct {
    real hi, lo;
} pair;

static pair make_pair(real hi, real lo) {
    pair result;
    result.hi = hi;
    result.lo = lo;
    return result;
}

/* a + b exactly, where a is zero or has no smaller exponent than b. */
static pair ordered_sum(real a, real b) {
    const real sum = a + b;
    return make_pair(sum, b - (sum - a));
}

static pair exact_sum(real a, real b) {
    const real sum = a + b, from_b = sum - a;
    return make_pair(sum, (a - (sum - from_b)) + (b - from_b));
}

/* Rounded to half its bits, so that the product of two is exact. */
static real upper_half(real x) {
    const word half_step = (word)1 << (FRACTION_BITS / 2);
    return as_real((as_word(x) + half_step) & ~(2 * half_step - 1));
}

/* a b - c with no error but the last rounding, where c is close to a b. */
static real product_excess(real a, real b, real c) {
    if (HAS(fma))
        return OPERATION(fma)(a, b, -c);
    const real a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1;
    return a1 * b1 - c + a1 * b2 + a2 * b1 + a2 * b2;
}

static pair exact_product(real a, real b) {
    const real product = a * b;
    return make_pair(product, product_excess(a, b, product));
}

static pair pair_product(pair a, pair b) {
    const pair product = exact_product(a.hi, b.hi);
    return make_pair(product.hi, mul_add(a.hi, b.lo, mul_add(a.lo, b.hi, product.lo)));
}

static pair pair_sum(pair a, pair b) {
    const pair sum = exact_sum(a.hi, b.hi);
    return ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

static pair pair_quotient(real a, pair b) {
    const real inverse = 1 / b.hi, quotient = a * inverse;
    return make_pair(quotient,
                     -mul_add(quotient, b.lo, product_excess(quotient, b.hi, a)) * inverse);
}

/* A target's f32 division and root may be 3 ulp off. These two are good to about half an ulp. */
static real close_quotient(real a, real b) {
#if BITS == 32
    const real inverse = 1 / b, quotient = a * inverse;
    return mul_add(-product_excess(quotient, b, a), inverse, quotient);
#else
    return a / b;
#endif
}

static real close_root(real x) {
    const real root = sqrt(x);
#if BITS == 32
    if (root > 0)
        return mul_add(product_excess(root, root, x), native_divide(-0.5f, root), root);
#endif
    return root;
}
