/* Sequences of operations that a driver's optimiser recognises, and may then get wrong. */
#include "reference.h"
#include "rig.h"

#include <math.h>

enum { SAMPLES = 1024, GROUP = 32 };

static uint32_t flagged(struct builder *b, kiln_ir_op op, uint32_t left, uint32_t right,
                        uint16_t flags) {
    const uint32_t result = build_binary(b, op, left, right);
    b->instructions[result].flags = flags;
    return result;
}

/* Sequences that an optimiser is tempted to simplify. */
static void check_rounding(struct rig *rig) {
    static const struct {
        const char *rule;
        float expected;
    } results[] = {
        {"a product and a sum without KILN_IR_CONTRACT round once each", 0},
        {"KILN_IR_CONTRACT allows fusing, but not regrouping (a + b) - a", 0},
        {"a product with KILN_IR_CONTRACT may be subtracted", 16777216.0F - 9},
        {"a product with KILN_IR_CONTRACT may be subtracted from", 9 - 16777216.0F},
        {"-0 + 0 is 0", 0.0F},
        {"-3 * 0 is -0", -0.0F},
        {"0 / -3 is -0", -0.0F},
        {"infinity less itself is a NaN", NAN},
        {"infinity over itself is a NaN", NAN},
        {"FNEG of 0 sets the sign bit", 0.5F},
    };
    float data[32] = {1 + 0x1p-12F, 1 + 0x1p-11F, 16777216.0F, 0.5F, -3, -0.0F, INFINITY};
    struct builder *b = build_kernel("kiln_rounding", 1, 1, 4);
    const uint32_t start = build_pointer(b, 0), fuse = KILN_IR_CONTRACT;
    uint32_t in[7], out[COUNT_OF(results)];
    for (int32_t i = 0; i < (int32_t)COUNT_OF(in); i++)
        in[i] = build_load(b, KILN_IR_F32, start, 4 * i);
    const uint32_t nine = flagged(b, KILN_IR_FMUL, in[4], in[4], fuse);
    out[0] = flagged(b, KILN_IR_FSUB, flagged(b, KILN_IR_FMUL, in[0], in[0], 0), in[1], 0);
    out[1] = flagged(b, KILN_IR_FSUB, flagged(b, KILN_IR_FADD, in[2], in[3], fuse), in[2], fuse);
    out[2] = flagged(b, KILN_IR_FSUB, in[2], nine, fuse);
    out[3] = flagged(b, KILN_IR_FSUB, nine, in[2], fuse);
    out[4] = build_with(b, KILN_IR_FADD, in[5], 0);
    out[5] = build_with(b, KILN_IR_FMUL, in[4], 0);
    out[6] = build_binary(b, KILN_IR_FDIV, build_constant(b, KILN_IR_F32, 0), in[4]);
    out[7] = build_binary(b, KILN_IR_FSUB, in[6], in[6]);
    out[8] = build_binary(b, KILN_IR_FDIV, in[6], in[6]);
    const uint32_t zero = BUILD(b, KILN_IR_BITCAST, KILN_IR_F32, build_argument(b, KILN_IR_I32, 0));
    const uint32_t bits =
        BUILD(b, KILN_IR_BITCAST, KILN_IR_I32, BUILD(b, KILN_IR_FNEG, KILN_IR_F32, zero));
    out[9] =
        BUILD(b, KILN_IR_SELECT, KILN_IR_F32, build_with(b, KILN_IR_SLT, bits, 0), in[3], in[4]);
    for (int32_t i = 0; i < (int32_t)COUNT_OF(out); i++)
        build_store(b, start, 4 * i, out[i]);
    kiln_plugin_page *page = rig_upload(rig, data, sizeof data);
    rig_run(rig, b, &page, (const uint64_t[]){0}, 1);
    const float *found = rig_download(rig, place(page, 0), sizeof data);
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (isnan(results[i].expected) ? !isnan(found[i])
                                       : found[i] != results[i].expected ||
                                             !signbit(found[i]) != !signbit(results[i].expected))
            conform_complain("translate", "%s (%a, not %a)", results[i].rule, found[i],
                             results[i].expected);
}

static uint32_t choose(struct builder *b, kiln_ir_op test, uint32_t left, uint32_t right,
                       uint32_t yes, uint32_t no) {
    return BUILD(b, KILN_IR_SELECT, b->instructions[yes].type, build_binary(b, test, left, right),
                 yes, no);
}

enum { IDIOMS = 8 };

/* The sum of the low `bits` of two i64, as signed numbers, held within those bits. */
static uint32_t build_clamped_sum(struct builder *b, uint32_t x, uint32_t y, uint32_t bits) {
    const uint32_t spare = build_constant(b, KILN_IR_I32, 64 - bits);
    const uint32_t most = build_constant(b, KILN_IR_I64, ((uint64_t)1 << (bits - 1)) - 1);
    const uint32_t least = build_constant(b, KILN_IR_I64, -((uint64_t)1 << (bits - 1)));
    x = build_binary(b, KILN_IR_SSHR, build_binary(b, KILN_IR_SHL, x, spare), spare);
    y = build_binary(b, KILN_IR_SSHR, build_binary(b, KILN_IR_SHL, y, spare), spare);
    const uint32_t sum = build_binary(b, KILN_IR_ADD, x, y),
                   raised = choose(b, KILN_IR_SLT, sum, least, least, sum);
    return choose(b, KILN_IR_SLT, most, raised, most, raised);
}

static uint64_t clamped_sum(uint64_t x, uint64_t y, uint32_t bits) {
    const int64_t most = ((int64_t)1 << (bits - 1)) - 1, least = -most - 1;
    const int64_t sum =
        ((int64_t)(x << (64 - bits)) >> (64 - bits)) + ((int64_t)(y << (64 - bits)) >> (64 - bits));
    return (uint64_t)(sum < least ? least : sum > most ? most : sum);
}

/* Sequences that an optimiser turns into one saturating operation. */
static void check_saturation(struct rig *rig) {
    struct builder *b = build_kernel("kiln_saturation", GROUP, 1, 0);
    const uint32_t cell = build_element(b, 0, build_global_id(b), 8 * IDIOMS);
    const uint32_t x = build_load(b, KILN_IR_I64, cell, 0), y = build_load(b, KILN_IR_I64, cell, 8);
    const uint32_t zero = build_constant(b, KILN_IR_I64, 0),
                   ones = build_constant(b, KILN_IR_I64, UINT64_MAX);
    const uint32_t difference = build_binary(b, KILN_IR_SUB, x, y),
                   sum = build_binary(b, KILN_IR_ADD, x, y);
    build_store(b, cell, 0, choose(b, KILN_IR_ULT, y, x, difference, zero));
    build_store(b, cell, 8, choose(b, KILN_IR_ULT, x, difference, zero, difference));
    build_store(b, cell, 16, build_binary(b, KILN_IR_SUB, choose(b, KILN_IR_ULT, x, y, y, x), y));
    build_store(b, cell, 24,
                choose(b, KILN_IR_EQ, x, zero, zero, build_binary(b, KILN_IR_ADD, x, ones)));
    build_store(b, cell, 32, choose(b, KILN_IR_ULT, sum, x, ones, sum));
    for (int32_t i = 0; i < 3; i++)
        build_store(b, cell, 40 + 8 * i, build_clamped_sum(b, x, y, 8U << i));

    uint64_t(*cells)[IDIOMS] = conform_allocate(SAMPLES * sizeof *cells);
    for (size_t i = 0; i < SAMPLES; i++)
        reference_operands(&(struct form){"", KILN_IR_ADD, KILN_IR_I64, KILN_IR_I64, 2}, i,
                           cells[i]);
    kiln_plugin_page *page = rig_upload(rig, cells, SAMPLES * sizeof *cells);
    rig_run(rig, b, &page, NULL, SAMPLES / GROUP);
    for (size_t i = 0; i < SAMPLES; i++) {
        const uint64_t left = cells[i][0], right = cells[i][1];
        cells[i][0] = cells[i][1] = cells[i][2] = left > right ? left - right : 0;
        cells[i][3] = left - (left != 0);
        cells[i][4] = left + right < left ? UINT64_MAX : left + right;
        for (size_t k = 0; k < 3; k++)
            cells[i][5 + k] = clamped_sum(left, right, 8U << k);
    }
    rig_expect(rig, page, cells, SAMPLES * sizeof *cells, "translate",
               "comparing and selecting around a sum or a difference keeps all of its bits");
}

/* An optimiser may count in the width of the load. */
static void check_narrow_counts(struct rig *rig) {
    if (!kiln_target_has(&rig->target, KILN_IR_POPCOUNT, KILN_IR_I32)) {
        conform_skip("POPCOUNT is not claimed");
        return;
    }
    struct builder *b = build_kernel("kiln_narrow_counts", GROUP, 1, 0);
    const uint32_t cell = build_element(b, 0, build_global_id(b), 8);
    for (int32_t i = 0; i < 2; i++) {
        const uint32_t load = build_load(b, KILN_IR_I32, cell, 4 * i);
        b->instructions[load].bytes = b->instructions[load].alignment = (uint8_t)(1 + i);
        build_store(b, cell, 4 * i, BUILD(b, KILN_IR_POPCOUNT, KILN_IR_I32, load));
    }
    uint32_t *words = conform_random_bytes(8 * GROUP);
    kiln_plugin_page *page = rig_upload(rig, words, 8 * GROUP);
    rig_run(rig, b, &page, NULL, 1);
    for (size_t i = 0; i < 2 * GROUP; i++)
        words[i] = (uint32_t)__builtin_popcount(words[i] & (i % 2 ? 0xffff : 0xff));
    rig_expect(rig, page, words, 8 * GROUP, "translate",
               "a narrow LOAD is zero-extended, for POPCOUNT too");
}

const struct conform_case conform_idiom_cases[] = {
    {"ir.rounding", check_rounding},
    {"ir.saturation", check_saturation},
    {"ir.narrow-counts", check_narrow_counts},
    {0},
};
