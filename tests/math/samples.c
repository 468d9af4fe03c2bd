#include "samples.h"

#include "suite.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

const struct format formats[2] = {{"float", 4, 24, 128}, {"double", 8, 53, 1024}};

static const int special_integers[] = {0, 1, -1, 2, -2, 3, -3, 5, 300, -2100, INT_MAX, INT_MIN};

enum { SPECIAL_MAGNITUDES = 19, SPECIALS = 2 * SPECIAL_MAGNITUDES };

static double special(const struct format *format, size_t index) {
    const double step = ldexp(1, -format->digits), least = ldexp(1, 2 - format->max_exponent);
    /* The number that lies nearest to a multiple of pi / 2. */
    const double hardest = format->bytes == 4 ? 0x1.f37c8ap95 : 0x1.6ac5b262ca1ffp849;
    const double magnitudes[SPECIAL_MAGNITUDES] = {0,
                                                   0.5,
                                                   1,
                                                   1.5,
                                                   2,
                                                   3,
                                                   10,
                                                   27,
                                                   1000,
                                                   INFINITY,
                                                   NAN,
                                                   1 - step,
                                                   1 + 2 * step,
                                                   1 / step - 1,
                                                   least,
                                                   2 * step * least,
                                                   (1 - 2 * step) * least,
                                                   ldexp(1 - step, format->max_exponent),
                                                   hardest};
    return index % 2 ? -magnitudes[index / 2] : magnitudes[index / 2];
}

static double uniform(uint64_t *state, double low, double high) {
    return low + (high - low) * ldexp((double)(test_random(state) >> 11), -53);
}

static int whole(uint64_t *state, int low, int high) {
    return (int)floor(uniform(state, low, high + 1.0));
}

/* Of either sign, and as likely in each binade from 2^low to 2^high. */
static double spread(uint64_t *state, int low, int high) {
    const double magnitude = uniform(state, 1, 2);
    return ldexp(test_random(state) & 1 ? magnitude : -magnitude, whole(state, low, high - 1));
}

static double fit(const struct format *format, double x) {
    return format->bytes == 4 ? (float)x : x;
}

/* Has few bits set, so that sums and products often tie. */
static double sparse(uint64_t *state, const struct format *format, int exponent) {
    const double fraction = ldexp(whole(state, -3, 3), -whole(state, 2, format->digits));
    return ldexp(copysign(1 + fraction, uniform(state, -1, 1)), exponent);
}

static struct sample random_sample(uint64_t *state, const struct format *format) {
    const int top = format->max_exponent, digits = format->digits, bottom = 3 - top - digits;
    struct sample sample = {0};
    sample.x = spread(state, -4, 4);
    sample.y = spread(state, -4, 4);
    sample.z = spread(state, -8, 8);
    sample.n = whole(state, -12, 12);
    switch (whole(state, 0, 9)) {
    case 0: /* anything */
    case 1:
        sample.x = spread(state, bottom, top);
        sample.y = spread(state, bottom, top);
        sample.z = spread(state, bottom, top);
        sample.n = whole(state, bottom - top, top - bottom);
        break;
    case 2: /* where the exponentials and gamma overflow and underflow */
        sample.x = spread(state, 3, 11);
        break;
    case 3: /* small integers and halves */
        sample.x = whole(state, -64, 64) / 2.0;
        sample.y = whole(state, -12, 12);
        break;
    case 4: /* powers over the whole range, of numbers near 1 and -1 */
        sample.x = fit(format, copysign(1 + spread(state, -digits, 0), sample.x));
        sample.y = uniform(state, bottom, top) / log2(fabs(sample.x));
        sample.n = (int)fmin(fmax(sample.y, INT_MIN), INT_MAX);
        break;
    case 5: /* near the multiples of pi / 2, and sums that cancel */
        sample.x = fit(format, rint(spread(state, 0, 34)) * M_PI_2);
        sample.z = -sample.x * fit(format, sample.y);
        break;
    case 6: { /* ties, also among the denormals */
        const int exponent = whole(state, 0, 1) ? 0 : whole(state, bottom - 2, 4 - top);
        sample.x = sparse(state, format, exponent / 2);
        sample.y = sparse(state, format, exponent - exponent / 2);
        sample.z = sparse(state, format, exponent + whole(state, -3 * digits, digits + 4));
        break;
    }
    case 7: sample.x = spread(state, -digits - 4, digits + 4); break;
    default: break;
    }
    return sample;
}

static size_t add_specials(const struct function *function, const struct format *format,
                           struct sample *samples) {
    const size_t partners = function->of_x    ? 1
                            : function->of_xn ? COUNT_OF(special_integers)
                                              : SPECIALS;
    uint64_t state = 1;
    for (size_t i = 0; i < SPECIALS * partners; i++)
        samples[i] = (struct sample){special(format, i % SPECIALS), special(format, i / SPECIALS),
                                     special(format, test_random(&state) % SPECIALS),
                                     special_integers[i / SPECIALS % COUNT_OF(special_integers)]};
    return SPECIALS * partners;
}

struct sample *make_samples(const struct function *function, const struct format *format,
                            size_t random_count, size_t *out_count) {
    struct sample *samples = calloc(SPECIALS * SPECIALS + random_count, sizeof *samples);
    const bool is_approximate = function->flags & APPROXIMATE;
    const size_t specials = is_approximate ? 0 : add_specials(function, format, samples);
    uint64_t state = (uint64_t)(function - functions);
    *out_count = specials + random_count;
    for (struct sample *sample = samples + specials; sample < samples + *out_count; sample++) {
        *sample = random_sample(&state, format);
        double *numbers[] = {&sample->x, &sample->y, &sample->z};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            *numbers[i] = fit(format, is_approximate ? uniform(&state, 0.125, 1.5) : *numbers[i]);
    }
    return samples;
}
