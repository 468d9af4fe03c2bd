/* An OPERATOR, as a state with `identity` and `combine`. A state is a value of the type FOLDED, and
 * for ARGMIN and ARGMAX its position too. Elements of the type IN become states; with
 * READS_POSITIONS they are states already. States are written as OUT and as OUT_POSITION, where
 * those are defined. */
#pragma once
#include "team.cl"

#define CUSTOM 0
#define SUM 1
#define PRODUCT 2
#define MIN 3
#define MAX 4
#define ARGMIN 5
#define ARGMAX 6
#define HAS_POSITION (OPERATOR == ARGMIN || OPERATOR == ARGMAX)
#define SEEKS_LEAST (OPERATOR == MIN || OPERATOR == ARGMIN)

typedef VALUE(FOLDED) value_t;

#define bool_range 0, 1
#define i8_range CHAR_MIN, CHAR_MAX
#define u8_range 0, UCHAR_MAX
#define i16_range SHRT_MIN, SHRT_MAX
#define u16_range 0, USHRT_MAX
#define i32_range INT_MIN, INT_MAX
#define u32_range 0, UINT_MAX
#define i64_range LONG_MIN, LONG_MAX
#define u64_range 0, ULONG_MAX
#define f32_range -INFINITY, INFINITY
#define f64_range f32_range

#if OPERATOR >= MIN
static value_t worst_of(value_t least, value_t greatest) { return SEEKS_LEAST ? greatest : least; }
static value_t worst(void) { return worst_of(JOIN(FOLDED, _range)); }
/* A NaN beats every number. */
static bool beats(value_t a, value_t b) { return b == b && !(SEEKS_LEAST ? a >= b : a <= b); }
#endif

#if HAS_POSITION

typedef struct {
    value_t value;
    count_t position;
} state_t;

static state_t state_of(value_t value, count_t position) { return (state_t){value, position}; }
static value_t value_of(state_t state) { return state.value; }
static index_t position_of(state_t state) { return state.position; }
static state_t identity(void) { return state_of(worst(), -1); }
static state_t combine(state_t a, state_t b) {
    const bool takes_b =
        b.position < a.position ? !beats(a.value, b.value) : beats(b.value, a.value);
    return state_of(takes_b ? b.value : a.value, takes_b ? b.position : a.position);
}
KILN_OVERLOAD state_t shuffled(state_t x, uint from) {
    return state_of(shuffled(x.value, from), shuffled(x.position, from));
}

#else

typedef value_t state_t;

static state_t state_of(value_t value, count_t position) { return value; }
static value_t value_of(state_t state) { return state; }
static index_t position_of(state_t state) { return 0; }

#if OPERATOR == CUSTOM
state_t kiln_identity(void);
state_t kiln_combine(state_t a, state_t b);
#define identity kiln_identity
#define combine kiln_combine
#elif OPERATOR == SUM
static state_t identity(void) { return FROM(FOLDED, 0); }
static state_t combine(state_t a, state_t b) { return a + b; }
#elif OPERATOR == PRODUCT
static state_t identity(void) { return FROM(FOLDED, 1); }
static state_t combine(state_t a, state_t b) { return times(a, b); }
#else
static state_t identity(void) { return worst(); }
static state_t combine(state_t a, state_t b) { return beats(b, a) ? b : a; }
#endif

#endif

/* ---- States in memory ---- */

#ifdef OUT
typedef BITS(OUT) out_t;
#else
typedef uchar out_t;
#endif
#ifdef OUT_POSITION
typedef BITS(OUT_POSITION) out_position_t;
#else
typedef uchar out_position_t;
#endif

#define STATE_PARAMETERS                                                                           \
    global out_t *out, global out_position_t *out_positions, global const BITS(IN) *in,            \
        global const count_t *in_positions

static value_t value_from(BITS(IN) bits) { return FROM(FOLDED, DECODE(IN, bits)); }

/* The state of element i of a run. It is at the place `at`, and has that `position` if it is no
 * state yet. */
#define STATE_IN(run, i, at, position)                                                             \
    state_of(FROM(FOLDED, VALUE_IN(IN, run, i)), READS_POSITIONS ? in_positions[at] : (position))

#define f8e4m3_lacks_infinity 1

/* An exclusive scan writes the identity, which must be a number of the output's type. */
static value_t written_value(state_t state) {
#if EXCLUSIVE && (OPERATOR == MIN || OPERATOR == MAX) && JOIN(OUT, _lacks_infinity)
    return state == worst() ? worst_of(-448, 448) : state;
#else
    return value_of(state);
#endif
}

static void write_states(global out_t *out, global out_position_t *out_positions, index_t at,
                         const state_t *states, int count) {
#ifdef OUT
    out_t values[8];
    UNROLLED(i, count) values[i] = ENCODE(OUT, written_value(states[i]));
    write_run(out + at, values, count);
#endif
#ifdef OUT_POSITION
    out_position_t positions[8];
    UNROLLED(i, count) positions[i] = position_of(states[i]);
    write_run(out_positions + at, positions, count);
#endif
}
