/* Every operation on values that the plugin must have or claims, on edge cases and random operands.
 * Many go in one kernel, each with its own rows of operands and results. */
#include "reference.h"
#include "rig.h"

#include <math.h>

enum { SAMPLES = 1024, CONSTANT_SAMPLES = 4, GROUP = 32, ROW_BYTES = 8 * SAMPLES, MAX_FORMS = 128 };

enum {
    BOOL = 1U << KILN_IR_BOOL,
    I32 = 1U << KILN_IR_I32,
    I64 = 1U << KILN_IR_I64,
    F32 = 1U << KILN_IR_F32,
    F64 = 1U << KILN_IR_F64,
    INTEGERS = I32 | I64,
    FLOATS = F32 | F64,
};

enum { ROUGH = 8192 }; /* the native functions need only be recognisable */

// clang-format off
#define OP(name) #name, KILN_IR_##name
static const struct operation {
    const char *name;
    kiln_ir_op op;
    uint32_t operand_count;
    uint32_t from, to; /* masks of types; no `to` means that of the operands */
    double ulps[2];    /* for f32 and f64 */
} operations[] = {
    {OP(ADD), 2, INTEGERS}, {OP(SUB), 2, INTEGERS}, {OP(MUL), 2, INTEGERS},
    {OP(SDIV), 2, INTEGERS}, {OP(UDIV), 2, INTEGERS},
    {OP(SREM), 2, INTEGERS}, {OP(UREM), 2, INTEGERS},
    {OP(AND), 2, INTEGERS | BOOL}, {OP(OR), 2, INTEGERS | BOOL}, {OP(XOR), 2, INTEGERS | BOOL},
    {OP(SHL), 2, INTEGERS}, {OP(SSHR), 2, INTEGERS}, {OP(USHR), 2, INTEGERS},
    {OP(FADD), 2, FLOATS}, {OP(FSUB), 2, FLOATS}, {OP(FMUL), 2, FLOATS},
    {OP(FDIV), 2, FLOATS, 0, {2.5}}, {OP(FSQRT), 1, FLOATS, 0, {3}},
    {OP(FNEG), 1, FLOATS}, {OP(FABS), 1, FLOATS},
    {OP(EQ), 2, INTEGERS, BOOL}, {OP(NE), 2, INTEGERS, BOOL},
    {OP(SLT), 2, INTEGERS, BOOL}, {OP(SLE), 2, INTEGERS, BOOL},
    {OP(ULT), 2, INTEGERS, BOOL}, {OP(ULE), 2, INTEGERS, BOOL},
    {OP(FEQ), 2, FLOATS, BOOL}, {OP(FNE), 2, FLOATS, BOOL},
    {OP(FLT), 2, FLOATS, BOOL}, {OP(FLE), 2, FLOATS, BOOL},
    {OP(NOT), 1, BOOL}, {OP(SELECT), 3, INTEGERS | FLOATS | BOOL},
    {OP(SEXT), 1, I32, I64}, {OP(ZEXT), 1, I32, I64}, {OP(TRUNC), 1, I64, I32},
    {OP(STOF), 1, INTEGERS, FLOATS}, {OP(UTOF), 1, INTEGERS, FLOATS},
    {OP(FTOS), 1, FLOATS, INTEGERS}, {OP(FTOU), 1, FLOATS, INTEGERS},
    {OP(FCONVERT), 1, F32, F64}, {OP(FCONVERT), 1, F64, F32},
    {OP(BITCAST), 1, I32, F32}, {OP(BITCAST), 1, F32, I32},
    {OP(BITCAST), 1, I64, F64}, {OP(BITCAST), 1, F64, I64},
    {OP(SMIN), 2, INTEGERS}, {OP(SMAX), 2, INTEGERS},
    {OP(UMIN), 2, INTEGERS}, {OP(UMAX), 2, INTEGERS},
    {OP(SMULHI), 2, INTEGERS}, {OP(UMULHI), 2, INTEGERS},
    {OP(CLZ), 1, INTEGERS}, {OP(POPCOUNT), 1, INTEGERS},
    {OP(FMA), 3, FLOATS}, {OP(FMIN), 2, FLOATS}, {OP(FMAX), 2, FLOATS},
    {OP(FLOOR), 1, FLOATS}, {OP(CEIL), 1, FLOATS}, {OP(FTRUNC), 1, FLOATS}, {OP(RINT), 1, FLOATS},
    {OP(FROM_HALF), 1, I32, F32}, {OP(TO_HALF), 1, F32, I32},
    {OP(FDIV_EXACT), 2, FLOATS}, {OP(FSQRT_EXACT), 1, FLOATS},
    {OP(RSQRT), 1, FLOATS, 0, {2, 2}}, {OP(POW), 2, FLOATS, 0, {16, 16}},
    {OP(EXP), 1, FLOATS, 0, {3, 3}}, {OP(EXP2), 1, FLOATS, 0, {3, 3}},
    {OP(LOG), 1, FLOATS, 0, {3, 3}}, {OP(LOG2), 1, FLOATS, 0, {3, 3}},
    {OP(SIN), 1, FLOATS, 0, {4, 4}}, {OP(COS), 1, FLOATS, 0, {4, 4}},
    {OP(NATIVE_DIV), 2, F32, 0, {ROUGH}}, {OP(NATIVE_SQRT), 1, F32, 0, {ROUGH}},
    {OP(NATIVE_RSQRT), 1, F32, 0, {ROUGH}}, {OP(NATIVE_EXP2), 1, F32, 0, {ROUGH}},
    {OP(NATIVE_LOG2), 1, F32, 0, {ROUGH}},
    {OP(NATIVE_SIN), 1, F32, 0, {ROUGH}}, {OP(NATIVE_COS), 1, F32, 0, {ROUGH}},
};
// clang-format on

static size_t list_forms(const kiln_target *target, bool optional, struct form *out_forms) {
    const uint32_t types = BOOL | INTEGERS | (target->features & KILN_FEATURE_F64 ? FLOATS : F32);
    size_t count = 0;
    for (const struct operation *next = operations; next < operations + COUNT_OF(operations);
         next++)
        for (kiln_ir_type from = KILN_IR_BOOL; from <= KILN_IR_F64; from++)
            for (kiln_ir_type to = KILN_IR_BOOL; to <= KILN_IR_F64; to++)
                if ((next->op >= KILN_IR_FIRST_OPTIONAL) == optional &&
                    (next->from & types) >> from & 1 &&
                    (next->to ? (next->to & types) >> to & 1 : to == from) &&
                    kiln_target_has(target, next->op, to))
                    out_forms[count++] = (struct form){next->name,
                                                       next->op,
                                                       from,
                                                       to,
                                                       next->operand_count,
                                                       next->ulps[to == KILN_IR_F64]};
    return count;
}

/* A form has four rows: three of operands, and its results. Booleans are kept as i32. With
 * `constants` it takes those in place of the rows. */
static void build_form(struct builder *b, const struct form *form, uint32_t cell, int32_t start,
                       const uint64_t *constants) {
    uint32_t operands[3];
    for (int32_t i = 0; i < (int32_t)form->operand_count; i++) {
        const kiln_ir_type type = reference_operand_type(form, i);
        if (constants) {
            operands[i] = build_constant(b, type, constants[i]);
            continue;
        }
        operands[i] =
            build_load(b, type == KILN_IR_BOOL ? KILN_IR_I32 : type, cell, start + i * ROW_BYTES);
        if (type == KILN_IR_BOOL)
            operands[i] = build_with(b, KILN_IR_NE, operands[i], 0);
    }
    uint32_t result = build(b, form->op, form->to, 0, operands, form->operand_count);
    if (form->to == KILN_IR_BOOL) {
        const uint32_t one = build_constant(b, KILN_IR_I32, 1);
        result =
            BUILD(b, KILN_IR_SELECT, KILN_IR_I32, result, one, build_constant(b, KILN_IR_I32, 0));
    }
    build_store(b, cell, start + 3 * ROW_BYTES, result);
}

static void check_form(const struct form *form, const uint64_t *rows, const uint64_t *results,
                       size_t samples) {
    static const char *const type_names[] = {"void", "bool", "i32", "i64", "f32", "f64"};
    size_t wrong = 0;
    unsigned long long first[5] = {0};
    for (size_t i = samples; i-- > 0;) {
        const uint64_t operands[] = {rows[i], rows[SAMPLES + i], rows[2 * SAMPLES + i]};
        uint64_t expected = 0;
        if (reference_accepts(form, operands, results[i], &expected))
            continue;
        wrong++;
        for (size_t k = 0; k < form->operand_count; k++)
            first[k] = operands[k];
        first[3] = results[i];
        first[4] = expected;
    }
    if (wrong)
        conform_complain("translate",
                         "%s of %s to %s%s is as <kiln/ir.h> defines it (%zu of %zu results are "
                         "not; operands %#llx %#llx %#llx gave %#llx, not %#llx)",
                         form->name, type_names[form->from], type_names[form->to],
                         form->op >= KILN_IR_FIRST_OPTIONAL ? ", which the target claims," : "",
                         wrong, samples, first[0], first[1], first[2], first[3], first[4]);
}

/* -0, infinity, a NaN and the largest number, each with the next of them as its second operand. */
static size_t constant_sample(const struct form *form, size_t index) {
    static const size_t edges[CONSTANT_SAMPLES] = {1, 8, 10, 11};
    return edges[index] + (form->operand_count > 1) * EDGES * edges[(index + 1) % CONSTANT_SAMPLES];
}

/* Drivers fold constants with other code than they run, so a few edge cases go that way too. */
static void check_forms(struct rig *rig, const struct form *forms, size_t count,
                        bool as_constants) {
    const size_t bytes = count * 4 * ROW_BYTES, samples = as_constants ? CONSTANT_SAMPLES : SAMPLES;
    uint64_t(*rows)[4][SAMPLES] = conform_allocate(bytes);
    struct builder *b = build_kernel("kiln_operations", as_constants ? 1 : GROUP, 1, 0);
    const uint32_t cell = build_element(b, 0, build_global_id(b), 8);
    for (size_t i = 0; i < count; i++)
        for (size_t sample = 0; sample < samples; sample++) {
            uint64_t operands[3];
            reference_operands(
                &forms[i], as_constants ? constant_sample(&forms[i], sample) : sample, operands);
            for (size_t k = 0; k < 3; k++)
                rows[i][k][sample] = operands[k];
            if (as_constants || sample == 0)
                build_form(b, &forms[i], cell, (int32_t)(i * sizeof *rows + 8 * sample),
                           as_constants ? operands : NULL);
        }
    kiln_plugin_page *page = rig_upload(rig, rows, bytes);
    rig_run(rig, b, &page, NULL, as_constants ? 1 : SAMPLES / GROUP);
    uint64_t(*found)[4][SAMPLES] = rig_download(rig, place(page, 0), bytes);
    for (size_t i = 0; i < count; i++)
        check_form(&forms[i], (const uint64_t *)rows[i], found[i][3], samples);
}

static void check_required(struct rig *rig) {
    struct form forms[MAX_FORMS];
    check_forms(rig, forms, list_forms(&rig->target, false, forms), false);
}

static void check_claimed(struct rig *rig) {
    struct form forms[MAX_FORMS];
    const size_t count = list_forms(&rig->target, true, forms);
    if (count)
        check_forms(rig, forms, count, false);
    else
        conform_skip("none is claimed");
}

/* Only operations with floats: those on integers leave a folder no room for doubt. */
static void check_constants(struct rig *rig) {
    struct form forms[2 * MAX_FORMS];
    size_t all = list_forms(&rig->target, false, forms), count = 0;
    all += list_forms(&rig->target, true, forms + all);
    for (size_t i = 0; i < all; i++)
        if (forms[i].from >= KILN_IR_F32 || forms[i].to >= KILN_IR_F32)
            forms[count++] = forms[i];
    check_forms(rig, forms, count, true);
}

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

const struct conform_case conform_operation_cases[] = {
    {"ir.required-operations", check_required},
    {"ir.claimed-operations", check_claimed},
    {"ir.constant-operands", check_constants},
    {"ir.rounding", check_rounding},
    {"ir.saturation", check_saturation},
    {"ir.narrow-counts", check_narrow_counts},
    {0},
};
