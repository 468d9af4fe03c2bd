/* Branches, loops and variables, where each work-item takes a way of its own. */
#include "rig.h"

static uint32_t has_bits(struct builder *b, uint32_t value, uint32_t mask, uint32_t bits) {
    return build_with(b, KILN_IR_EQ, build_with(b, KILN_IR_AND, value, mask), bits);
}

enum { FLOW_CELL = 20 };

static void flow_on_host(uint32_t id, uint32_t *cell) {
    uint32_t sum = id, *cursor = cell;
    bool flag = false;
    for (uint32_t i = 1; i <= id % 16; i++) {
        if (((i + id) & 3) == 0)
            continue;
        if ((sum & 1) == 0) {
            for (uint32_t k = 1; k <= i; k++)
                sum = sum * 31 + k;
            if ((sum & 31) == 7)
                return;
        }
        if (sum & 2) {
            sum = sum * 31 + i;
        } else {
            flag = !flag;
            cursor++;
            if ((sum & 12) == 0)
                break;
        }
    }
    *(flag ? cursor : cell) = sum;
}

static void build_inner_block(struct builder *b, uint32_t sum, uint32_t inner, uint32_t round) {
    build_plain(b, KILN_IR_BLOCK, 0);
    build_leave_if(b, has_bits(b, build_get(b, sum), 1, 1), KILN_IR_BREAK);
    build_set(b, inner, build_constant(b, KILN_IR_I32, 0));
    build_plain(b, KILN_IR_LOOP, 1);
    const uint32_t step = build_count_up(b, inner);
    build_mix_in(b, sum, step);
    /* Both arms leave, so nothing reaches the end of the loop. */
    BUILD(b, KILN_IR_IF, KILN_IR_VOID, build_binary(b, KILN_IR_ULT, step, round));
    build_plain(b, KILN_IR_CONTINUE, 0);
    build_plain(b, KILN_IR_ELSE, 0);
    build_plain(b, KILN_IR_BREAK, 0);
    build_plain(b, KILN_IR_END, 0);
    build_plain(b, KILN_IR_END, 0);
    build_leave_if(b, has_bits(b, build_get(b, sum), 31, 7), KILN_IR_RETURN);
    build_plain(b, KILN_IR_END, 0);
}

/* Each is taken by one work-item, after it has stored the value that the last ones made. */
static void build_exits(struct builder *b, uint32_t id, uint32_t cell, uint32_t exits) {
    uint32_t value = id;
    build_plain(b, KILN_IR_BLOCK, 0);
    for (uint32_t i = 0; i < exits; i++) {
        value = build_times_plus(b, value, 3, id);
        build_store(b, cell, 4 * (FLOW_CELL - 1), value);
        build_leave_if(b, build_with(b, KILN_IR_EQ, id, i), KILN_IR_BREAK);
    }
    build_plain(b, KILN_IR_END, 0);
}

static void try_flow(struct rig *rig, uint32_t exits) {
    enum { GROUP = 32, GROUPS = 8, CELL = FLOW_CELL };
    struct builder *b = build_kernel("kiln_flow", GROUP, 1, 0);
    const uint32_t id = build_global_id(b), cell = build_element(b, 0, id, 4 * CELL);
    const uint32_t zero = build_constant(b, KILN_IR_I32, 0),
                   one = build_constant(b, KILN_IR_I32, 1);
    const uint32_t sum = build_variable(b, id), cursor = build_variable(b, cell);
    const uint32_t outer = build_variable(b, zero), inner = build_variable(b, zero);
    const uint32_t flag = build_variable(b, build_constant(b, KILN_IR_BOOL, 0));
    const uint32_t rounds = build_with(b, KILN_IR_AND, id, 15);

    build_exits(b, id, cell, exits);
    build_plain(b, KILN_IR_LOOP, 4);
    const uint32_t round = build_count_up(b, outer);
    build_leave_if(b, build_binary(b, KILN_IR_ULT, rounds, round), KILN_IR_BREAK);
    build_leave_if(b, has_bits(b, build_binary(b, KILN_IR_ADD, round, id), 3, 0), KILN_IR_CONTINUE);
    build_inner_block(b, sum, inner, round);
    BUILD(b, KILN_IR_IF, KILN_IR_VOID, has_bits(b, build_get(b, sum), 2, 2));
    build_mix_in(b, sum, round);
    build_plain(b, KILN_IR_ELSE, 0);
    build_set(b, flag, BUILD(b, KILN_IR_NOT, KILN_IR_BOOL, build_get(b, flag)));
    build_set(b, cursor, build_offset(b, build_get(b, cursor), one, 4));
    build_leave_if(b, has_bits(b, build_get(b, sum), 12, 0), KILN_IR_BREAK);
    build_plain(b, KILN_IR_END, 0);
    build_plain(b, KILN_IR_END, 0);
    const uint32_t last = build_get(b, cursor);
    const uint32_t target = BUILD(b, KILN_IR_SELECT, KILN_IR_PTR, build_get(b, flag), last, cell);
    build_store(b, target, 0, build_get(b, sum));

    uint32_t expected[GROUP * GROUPS][CELL] = {0};
    kiln_plugin_page *page = rig_upload(rig, expected, sizeof expected);
    rig_run(rig, b, &page, NULL, GROUPS);
    for (uint32_t i = 0; i < COUNT_OF(expected); i++) {
        flow_on_host(i, expected[i]);
        for (uint32_t k = 0; k < exits && k <= i; k++)
            expected[i][CELL - 1] = 3 * (k ? expected[i][CELL - 1] : i) + i;
    }
    rig_expect(
        rig, page, expected, sizeof expected, "translate",
        "each work-item takes its own way through IF, LOOP and BLOCK, with its own variables");
}

static void check_flow(struct rig *rig) { try_flow(rig, 2); }
/* As many as a long switch has, which a driver may nest past what it can handle. */
static void check_many_exits(struct rig *rig) { try_flow(rig, 90); }

/* A loop that is left at its end, after a load, in a different round by each work-item. */
static void check_late_exit(struct rig *rig) {
    enum { GROUP = 32 };
    struct builder *b = build_kernel("kiln_late_exit", GROUP, 1, 0);
    const uint32_t id = build_global_id(b), zero = build_constant(b, KILN_IR_I32, 0);
    const uint32_t sum = build_variable(b, zero), counter = build_variable(b, zero);
    build_plain(b, KILN_IR_LOOP, 0);
    const uint32_t round = build_count_up(b, counter);
    build_mix_in(b, sum,
                 build_load(b, KILN_IR_I32, build_element(b, 0, round, 4), 4 * (GROUP - 1)));
    build_leave_if(b, build_binary(b, KILN_IR_ULT, id, round), KILN_IR_BREAK);
    build_plain(b, KILN_IR_END, 0);
    const uint32_t result = build_get(b, sum);
    build_store(b, build_element(b, 0, id, 4), 0, result);

    uint32_t *model = conform_random_bytes(8 * GROUP);
    kiln_plugin_page *page = rig_upload(rig, model, 8 * GROUP);
    rig_run(rig, b, &page, NULL, 1);
    for (size_t i = 0; i < GROUP; i++)
        model[i] = (i ? model[i - 1] * 31 : 0) + model[GROUP + i];
    rig_expect(rig, page, model, 8 * GROUP, "translate",
               "a work-item leaves a LOOP with the values of its own last round");
}

static void check_long_loop(struct rig *rig) {
    const uint32_t rounds = rig->target.loop_limit ? rig->target.loop_limit / 2 : 200000;
    struct builder *b = build_kernel("kiln_long_loop", 1, 1, 4);
    const uint32_t zero = build_constant(b, KILN_IR_I32, 0);
    const uint32_t sum = build_variable(b, zero), counter = build_variable(b, zero);
    build_plain(b, KILN_IR_LOOP, 0);
    const uint32_t round = build_count_up(b, counter);
    build_mix_in(b, sum, round);
    build_leave_if(b, build_binary(b, KILN_IR_EQ, round, build_argument(b, KILN_IR_I32, 0)),
                   KILN_IR_BREAK);
    build_plain(b, KILN_IR_END, 0);
    const uint32_t result = build_get(b, sum);
    build_store(b, build_pointer(b, 0), 0, result);

    uint32_t expected = 0;
    kiln_plugin_page *page = rig_upload(rig, &expected, sizeof expected);
    rig_run(rig, b, &page, (const uint64_t[]){rounds}, 1);
    for (uint32_t i = 1; i <= rounds; i++)
        expected = expected * 31 + i;
    rig_expect(rig, page, &expected, sizeof expected, "describe_device",
               "a LOOP repeats until it is left, unless the target states a `loop_limit`");
}

const struct conform_case conform_control_cases[] = {
    {"ir.control-flow", check_flow},
    {"ir.many-exits", check_many_exits},
    {"ir.late-exit", check_late_exit},
    {"ir.long-loop", check_long_loop},
    {0},
};
