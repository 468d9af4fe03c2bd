/* The builder's expansions and folded constants, against what the host computes. */
#include "suite.h"

#include <math.h>

/* Builds an operation on arguments for a target that lacks it. */
struct expansion {
    struct arena arena;
    kiln_ir_kernel kernel;
    kiln_ir_instruction whole;
};

static void expand(struct expansion *expansion, kiln_ir_op op, kiln_ir_type type) {
    const kiln_target target = make_target(false);
    struct ir_builder builder;
    *expansion = (struct expansion){
        .kernel = {.name = "kiln_expansion", .group_size = {1, 1, 1}, .scalar_bytes = 16}};
    ir_init(&builder, &expansion->arena, &target);
    const ir_value a = ir_argument(&builder, type, 0), b = ir_argument(&builder, type, 8);
    const ir_value result = ir_binary(&builder, op, a, ir_operations[op].operands > 1 ? b : NONE);
    expansion->whole = ir_instruction(op, ir_type(&builder, result), a, b, NONE);
    ir_finish(&builder, &expansion->kernel);
    ASSERT_OK(ir_verify(&expansion->kernel, &target));
}

static uint64_t run(const struct expansion *expansion, uint64_t a, uint64_t b) {
    struct machine machine = {.arguments = {a, a >> 32, b, b >> 32}};
    machine_run(&machine, expansion->kernel.instructions, expansion->kernel.instruction_count);
    return machine.result;
}

static uint64_t interesting(uint64_t *state, kiln_ir_type type) {
    static const double edges[] = {0,          0.25,         0.5,      1,          1.5,
                                   2.5,        0x1p23 - 0.5, 0x1p23,   0x1p23 + 1, 0x1p52 - 0.5,
                                   0x1p52 + 1, 0x1p-140,     INFINITY, NAN};
    const uint64_t bits = test_random(state), choice = test_random(state);
    if (ir_is_integer(type))
        return ((choice & 128 ? 0 : UINT64_MAX) ^ bits >> choice % 64) & ir_type_mask(type);
    const double size =
        choice & 2 ? edges[bits % COUNT_OF(edges)] : ldexp((double)bits, -(int)(choice / 4 % 70));
    return ir_float_bits(type, choice & 1 ? size : -size);
}

static const kiln_ir_op expanded[] = {
    KILN_IR_SMIN,   KILN_IR_SMAX, KILN_IR_UMIN,     KILN_IR_UMAX, KILN_IR_SMULHI,
    KILN_IR_UMULHI, KILN_IR_CLZ,  KILN_IR_POPCOUNT, KILN_IR_FMIN, KILN_IR_FMAX,
    KILN_IR_FLOOR,  KILN_IR_CEIL, KILN_IR_FTRUNC,   KILN_IR_RINT,
};

START_TEST(an_expansion_equals_its_operation) {
    const kiln_ir_op op = expanded[_i / 2];
    const kiln_ir_type type = (op < KILN_IR_FMA ? KILN_IR_I32 : KILN_IR_F32) + _i % 2;
    struct expansion expansion;
    expand(&expansion, op, type);
    uint64_t state = _i;
    for (int round = 0; round < 2000; round++) {
        uint64_t operands[3] = {interesting(&state, type)}, expected = 0;
        operands[1] = interesting(&state, type);
        const uint64_t found = run(&expansion, operands[0], operands[1]);
        const bool is_known = ir_evaluate(&expansion.whole, type, operands, &expected);
        const bool is_nan = !ir_is_integer(type) && isnan(ir_float_number(type, expected));
        if (!is_known || (is_nan ? !isnan(ir_float_number(type, found)) : found != expected))
            ck_abort_msg("%s of %#llx, %#llx", ir_operations[op].name,
                         (unsigned long long)operands[0], (unsigned long long)operands[1]);
    }
    arena_finish(&expansion.arena);
}
END_TEST

static double half_number(uint32_t bits) {
    const uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    return ldexp(exponent ? 1024 + fraction : 2 * fraction, (int)exponent - 25);
}

START_TEST(every_half_converts_exactly_and_ties_go_to_even) {
    struct expansion widen, narrow;
    expand(&widen, KILN_IR_FROM_HALF, KILN_IR_I32);
    expand(&narrow, KILN_IR_TO_HALF, KILN_IR_F32);
    for (uint32_t bits = 0; bits < 0x7c00; bits++) {
        const uint32_t sign = bits % 3 == 0, half = bits | sign << 15;
        const uint64_t exact = ir_float_bits(KILN_IR_F32, half_number(bits)) | sign << 31;
        const uint64_t tie =
            ir_float_bits(KILN_IR_F32, (half_number(bits) + half_number(bits + 1)) / 2) | sign
                                                                                              << 31;
        if (run(&widen, half, 0) != exact || run(&narrow, exact, 0) != half ||
            run(&narrow, tie - 1, 0) != half || run(&narrow, tie, 0) != half + bits % 2 ||
            run(&narrow, tie + 1, 0) != half + 1)
            ck_abort_msg("the half %#x", half);
    }
    ck_assert_uint_eq(run(&widen, 0xfc00, 0), 0xff800000);
    ck_assert(isnan(ir_float_number(KILN_IR_F32, run(&widen, 0x7c01, 0))));
    ck_assert_uint_eq(run(&narrow, 0x7f800000, 0), 0x7c00);
    ck_assert_uint_gt(run(&narrow, 0x7f800001, 0), 0x7c00);
    arena_finish(&widen.arena);
    arena_finish(&narrow.arena);
}
END_TEST

START_TEST(float_identities_keep_signed_zeros_and_exactness) {
    const kiln_target target = make_target(true);
    struct arena arena = {0};
    struct ir_builder builder, *b = &builder;
    ir_init(b, &arena, &target);
    const ir_value x = ir_argument(b, KILN_IR_F32, 0);
    static const struct {
        kiln_ir_op op, becomes;
        double number;
    } cases[] = {
        {KILN_IR_FADD, KILN_IR_ARGUMENT, -0.0}, {KILN_IR_FADD, KILN_IR_FADD, 0.0},
        {KILN_IR_FSUB, KILN_IR_ARGUMENT, 0.0},  {KILN_IR_FSUB, KILN_IR_FSUB, -0.0},
        {KILN_IR_FMUL, KILN_IR_ARGUMENT, 1},    {KILN_IR_FMUL, KILN_IR_FMUL, 0},
        {KILN_IR_FDIV, KILN_IR_FMUL, 8},        {KILN_IR_FDIV, KILN_IR_FDIV, 3},
        {KILN_IR_FDIV, KILN_IR_FDIV, 0x1p127},  {KILN_IR_FDIV, KILN_IR_FDIV, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const ir_value value =
            ir_binary(b, cases[i].op, x, ir_float(b, KILN_IR_F32, cases[i].number));
        ck_assert_int_eq(ir_at(b, value)->op, cases[i].becomes);
    }
    const ir_value quotient = ir_binary(b, KILN_IR_FDIV, x, ir_float(b, KILN_IR_F32, 8));
    ck_assert_uint_eq(quotient, ir_binary(b, KILN_IR_FMUL, x, ir_float(b, KILN_IR_F32, 0.125)));
    const ir_value unordered = ir_binary(b, KILN_IR_FNE, x, x);
    ck_assert_int_eq(ir_at(b, unordered)->op, KILN_IR_FNE);
    arena_finish(&arena);
}
END_TEST

void add_builder_tests(Suite *suite) {
    TCase *tests = test_case(suite, "builder");
    tcase_add_loop_test(tests, an_expansion_equals_its_operation, 0, 2 * COUNT_OF(expanded));
    tcase_add_test(tests, every_half_converts_exactly_and_ties_go_to_even);
    tcase_add_test(tests, float_identities_keep_signed_zeros_and_exactness);
}
