/* The optional commands and slots, each tested where the plugin claims or has it. */
#include "rig.h"

#include <time.h>
#include <unistd.h>

enum { GROUPS = 4, BYTES = GROUPS * STEP_BYTES };

/* Keeps a stream busy for a while, so that what should follow it has the chance not to. */
static void keep_busy(struct rig *rig, struct lane *lane) {
    enum { HALF = 2 << 20 };
    kiln_plugin_page *page = rig_page(rig, KILN_PAGE_DEVICE, 2 * HALF).page;
    kiln_command commands[16];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        commands[i] = copy_command(place(page, i % 2 * HALF), place(page, !(i % 2) * HALF), HALF);
    rig_submit(rig, lane, commands, COUNT_OF(commands));
}

static void check_fill(struct rig *rig) {
    if (!rig_claims(rig, KILN_COMMAND_FILL))
        return;
    enum { WORDS = 4096 };
    uint32_t *model = conform_random_bytes(4 * WORDS);
    kiln_plugin_page *page = rig_upload(rig, model, 4 * WORDS);
    for (size_t round = 0; round < 32; round++) {
        const uint32_t count = 1 + random_below(round % 2 ? 300 : 4);
        const uint32_t first = random_below(WORDS - count + 1), word = (uint32_t)conform_random();
        const kiln_command command = fill_command(place(page, 4 * first), 4 * count, word);
        rig_submit(rig, rig->lanes, &command, 1);
        for (size_t i = 0; i < count; i++)
            model[first + i] = word;
    }
    rig_expect(rig, page, model, 4 * WORDS, "submit",
               "FILL, which describe_device claims, writes its word over exactly its range");
}

static kiln_command wait_command(const struct lane *lane) {
    return (kiln_command){KILN_COMMAND_WAIT, .wait = {lane->stream, lane->value}};
}

static void check_wait(struct rig *rig) {
    if (!rig_claims(rig, KILN_COMMAND_WAIT))
        return;
    uint8_t *model = conform_random_bytes(BYTES);
    const kiln_plugin_place data = place(rig_upload(rig, model, BYTES), 0);
    const size_t count = COUNT_OF(rig->lanes);
    for (uint32_t turn = 1; turn <= 2 * count; turn++) {
        struct lane *lane = &rig->lanes[turn % count];
        const kiln_command waits[] = {wait_command(&rig->lanes[(turn - 1) % count]),
                                      wait_command(rig->lanes)};
        const kiln_command step = step_command(rig, data, data, turn, GROUPS);
        if (turn % 2) {
            /* A wait holds back later batches too. */
            rig_submit(rig, lane, waits, lane == rig->lanes ? 1 : 2);
            keep_busy(rig, lane);
            rig_submit(rig, lane, &step, 1);
        } else {
            rig_submit(rig, lane, (const kiln_command[]){waits[0], step}, 2);
        }
        step_on_host(model, model, turn, GROUPS);
    }
    rig_expect(rig, data.page, model, BYTES, "submit",
               "WAIT, which describe_device claims, holds later commands until the other stream "
               "reaches its value");
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static uint64_t stamp(struct rig *rig, struct lane *lane, kiln_plugin_timer *timer) {
    const kiln_command command = {KILN_COMMAND_TIMESTAMP, .timestamp = {timer}};
    rig_submit(rig, lane, &command, 1);
    rig_finish(rig, lane);
    uint64_t ns = 0;
    CALL(rig, read_timer, timer, &ns);
    return ns;
}

/* The host's clock brackets both stamps, so a busy machine only loosens the test. */
static void check_timers(struct rig *rig) {
    if (!rig_claims(rig, KILN_COMMAND_TIMESTAMP))
        return;
    kiln_plugin_timer *timers[2];
    CALL(rig, create_timer, &timers[0]);
    CALL(rig, create_timer, &timers[1]);
    for (size_t round = 0; round < 2; round++) {
        const uint64_t before = now_ns(), first = stamp(rig, rig->lanes, timers[0]);
        const uint64_t pause = now_ns();
        usleep(10000);
        const uint64_t least = now_ns() - pause;
        const uint64_t elapsed = stamp(rig, &rig->lanes[round], timers[1]) - first;
        const uint64_t most = now_ns() - before;
        REQUIRE(elapsed > least - least / 10 && elapsed < most + most / 10, "read_timer",
                "gives nanoseconds of one clock for all streams, at each use of a timer (%lld, not "
                "from %llu to %llu)",
                (long long)elapsed, (unsigned long long)least, (unsigned long long)most);
    }
    DESTROY(rig, destroy_timer, timers[0]);
    DESTROY(rig, destroy_timer, timers[1]);
}

static void check_indirect(struct rig *rig) {
    if (!rig_claims(rig, KILN_COMMAND_LAUNCH_INDIRECT))
        return;
    /* A kernel triples these in the same batch. */
    const uint32_t counts[STEP_WORDS] = {9, 1, 0, 0, 0};
    uint8_t *model = conform_random_bytes(2 * BYTES);
    const kiln_plugin_place data = place(rig_upload(rig, model, 2 * BYTES), 0);
    kiln_plugin_page *grid = rig_upload(rig, counts, sizeof counts);
    kiln_command commands[] = {step_command(rig, place(grid, 0), place(grid, 0), 1, 1),
                               step_command(rig, data, data, 7, 1),
                               step_command(rig, place(grid, 0), place(grid, 0), (uint32_t)-3, 1),
                               step_command(rig, data, data, 8, 1)};
    for (size_t i = 1; i < COUNT_OF(commands); i += 2) {
        commands[i].kind = KILN_COMMAND_LAUNCH_INDIRECT;
        commands[i].launch.indirect = place(grid, 4); /* 4 x 1 x 1, and then 9 x 0 x 0 */
    }
    rig_submit(rig, rig->lanes, commands, COUNT_OF(commands));
    step_on_host(model, model, 7, 4);
    rig_expect(rig, data.page, model, 2 * BYTES, "submit",
               "LAUNCH_INDIRECT, which describe_device claims, reads its group counts in stream "
               "order, and they may be 0");
}

/* ---- Graphs ---- */

struct shape {
    uint32_t addend, offset, groups;
};

static void graph_commands(struct rig *rig, kiln_plugin_page *page, struct shape shape,
                           kiln_command *out_commands) {
    const kiln_plugin_place start = place(page, shape.offset);
    out_commands[0] = step_command(rig, start, start, shape.addend, shape.groups);
    out_commands[1] = copy_command(place(page, 2 * BYTES + shape.offset), start, STEP_BYTES);
    out_commands[2] = step_command(rig, place(page, BYTES), place(page, 2 * BYTES), 1, 2);
    if (rig->info.commands >> KILN_COMMAND_FILL & 1)
        out_commands[3] = fill_command(place(page, 3 * BYTES + shape.offset), 8, shape.addend);
}

static void graph_on_host(struct rig *rig, uint8_t *model, struct shape shape) {
    const uint32_t words[] = {shape.addend, shape.addend};
    step_on_host(model + shape.offset, model + shape.offset, shape.addend, shape.groups);
    memcpy(model + 2 * BYTES + shape.offset, model + shape.offset, STEP_BYTES);
    step_on_host(model + BYTES, model + 2 * BYTES, 1, 2);
    if (rig->info.commands >> KILN_COMMAND_FILL & 1)
        memcpy(model + 3 * BYTES + shape.offset, words, sizeof words);
}

static bool update_graph(struct rig *rig, kiln_plugin_graph *graph, const kiln_command *commands,
                         size_t count) {
    for (size_t i = 0; i < count; i++) {
        const kiln_status status = TRY(rig, update_graph, graph, i, &commands[i]);
        if (status == KILN_ERROR_UNSUPPORTED)
            return false;
        rig_succeeded(rig, "update_graph", status);
    }
    return true;
}

static void check_graphs(struct rig *rig) {
    if (!rig_claims(rig, KILN_COMMAND_GRAPH))
        return;
    static const struct shape shapes[] = {{5, 0, 4}, {6, 0, 4}, {7, 64, 2}, {8, 4, 3}};
    uint8_t *model = conform_random_bytes(4 * BYTES);
    kiln_plugin_page *page = rig_upload(rig, model, 4 * BYTES);
    const size_t count = 3 + (rig->info.commands >> KILN_COMMAND_FILL & 1);
    kiln_command commands[4];
    graph_commands(rig, page, shapes[0], commands);
    kiln_plugin_graph *graph = NULL;
    const kiln_status status = TRY(rig, create_graph, commands, count, sizeof *commands, &graph);
    if (status == KILN_ERROR_UNSUPPORTED) {
        conform_skip("create_graph declines");
        return;
    }
    rig_succeeded(rig, "create_graph", status);

    const kiln_command run = {KILN_COMMAND_GRAPH, .graph = {graph}};
    kiln_command between = step_command(rig, place(page, 0), place(page, BYTES), 3, 1);
    between.flags = 0;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        graph_commands(rig, page, shapes[i], commands);
        if (i > 0 && !update_graph(rig, graph, commands, count))
            break;
        keep_busy(rig, rig->lanes);
        rig_submit(rig, rig->lanes, (const kiln_command[]){run, between, run}, 3);
        graph_on_host(rig, model, shapes[i]);
        step_on_host(model, model + BYTES, 3, 1);
        graph_on_host(rig, model, shapes[i]);
        if (i == 0)
            rig_expect(rig, page, model, 4 * BYTES, "create_graph",
                       "each run of a graph does its commands, with a barrier before and after");
    }
    rig_expect(rig, page, model, 4 * BYTES, "update_graph",
               "changes scalars, places and group counts, for later runs alone");
    DESTROY(rig, destroy_graph, graph);
}

/* ---- Other slots ---- */

static void check_export(struct rig *rig) {
    const struct builder *builder = step_kernel();
    struct blob exported = {0};
    const kiln_plugin_sink sink = rig_sink(&exported);
    if (rig->plugin->export_kernel) {
        kiln_plugin_kernel *kernel = rig_load(rig, builder);
        CALL(rig, export_kernel, kernel, &sink);
    }
    if (exported.bytes == 0) {
        conform_skip("nothing is exported");
        return;
    }
    uint8_t *model = conform_random_bytes(BYTES);
    const kiln_plugin_place data = place(rig_upload(rig, model, BYTES), 0);
    kiln_command command = step_command(rig, data, data, 11, GROUPS);
    command.launch.kernel = rig_load_code(rig, &builder->ir, KILN_CODE_EXPORTED, exported);
    REQUIRE(command.launch.kernel, "load_kernel", "exported code allows the group that it had");
    rig_submit(rig, rig->lanes, &command, 1);
    step_on_host(model, model, 11, GROUPS);
    rig_expect(rig, data.page, model, BYTES, "export_kernel",
               "what it writes loads as that kernel");
}

static void check_offline_target(struct rig *rig) {
    if (!rig->plugin->describe_target) {
        conform_skip("there is no describe_target");
        return;
    }
    struct rig offline = *rig;
    offline.target = (kiln_target){.size = sizeof offline.target};
    conform_enter("describe_target");
    rig_succeeded(rig, "describe_target",
                  rig->plugin->describe_target("", &offline.target, &rig->error));
    REQUIRE(offline.target.max_group_items > 0 && offline.target.max_argument_bytes > 0,
            "describe_target", "fills the target's limits");
    const kiln_ir_kernel *kernel = &step_kernel()->ir;
    rig_translate(&offline, &kernel, 1);
}

static void check_host_bindings(struct rig *rig) {
    if (!(rig->info.flags & KILN_PLUGIN_BINDS_HOST_PAGES)) {
        conform_skip("KILN_PLUGIN_BINDS_HOST_PAGES is not claimed");
        return;
    }
    struct builder *b = build_kernel("kiln_count", STEP_WORDS, 1, 0);
    const uint32_t one = build_constant(b, KILN_IR_I32, 1);
    build_atomic(b, KILN_IR_ATOMIC_ADD, build_pointer(b, 0), one, KILN_IR_NONE);
    uint32_t *model = conform_random_bytes(BYTES);
    const struct memory memory = rig_page(rig, KILN_PAGE_HOST, BYTES);
    memcpy(memory.host, model, BYTES);
    const kiln_command step =
        step_command(rig, place(memory.page, 0), place(memory.page, 0), 2, GROUPS);
    rig_submit(rig, rig->lanes, &step, 1);
    rig_run(rig, b, &memory.page, NULL, 5);
    rig_finish(rig, rig->lanes);
    step_on_host(model, model, 2, GROUPS);
    model[0] += 5 * STEP_WORDS;
    conform_same(memory.host, model, BYTES, "describe_device",
                 "claims that kernels can bind host pages, 32-bit atomics included");
}

static void check_native_handles(struct rig *rig) {
    if (!rig->plugin->native_handle) {
        conform_skip("there is no native_handle");
        return;
    }
    uint8_t *model = conform_random_bytes(BYTES);
    const kiln_plugin_place data = place(rig_upload(rig, model, BYTES), 0);
    for (kiln_native_kind kind = KILN_NATIVE_INSTANCE; kind <= KILN_NATIVE_QUEUE_FAMILY; kind++) {
        uint64_t first = 1, second = 2;
        if (TRY(rig, native_handle, rig->lanes[0].stream, kind, &first) != KILN_ERROR_UNSUPPORTED) {
            CALL(rig, native_handle, rig->lanes[0].stream, kind, &second);
            REQUIRE(first == second, "native_handle", "gives the same handle of kind %d each time",
                    kind);
        }
        const kiln_command step = step_command(rig, data, data, kind, GROUPS);
        rig_submit(rig, rig->lanes, NULL, 0);
        rig_submit(rig, rig->lanes, &step, 1);
        step_on_host(model, model, kind, GROUPS);
    }
    rig_expect(rig, data.page, model, BYTES, "native_handle", "the stream works as before");
}

static void check_import(struct rig *rig) {
    if (!rig->plugin->native_page || !rig->plugin->import_page) {
        conform_skip("there is no native_page or no import_page");
        return;
    }
    uint8_t *model = conform_random_bytes(2 * BYTES);
    kiln_plugin_page *page = rig_upload(rig, model, 2 * BYTES), *imported = NULL;
    const uint64_t shift = rig->info.flags & KILN_PLUGIN_NATIVE_ADDRESSES ? STEP_BYTES : 0;
    conform_enter("native_page");
    const uint64_t handle = rig->plugin->native_page(rig->device, page);
    CALL(rig, import_page, handle + shift, BYTES + 4, &imported);
    const kiln_command step = step_command(rig, place(imported, 4), place(imported, 4), 6, GROUPS);
    rig_submit(rig, rig->lanes, &step, 1);
    rig_finish(rig, rig->lanes);
    DESTROY(rig, free_page, imported);
    step_on_host(model + shift + 4, model + shift + 4, 6, GROUPS);
    rig_expect(rig, page, model, 2 * BYTES, "import_page",
               "shares the memory of a native handle, and free_page leaves that alone");
}

const struct conform_case conform_optional_cases[] = {
    {"optional.fill", check_fill},
    {"optional.wait", check_wait},
    {"optional.timers", check_timers},
    {"optional.indirect", check_indirect},
    {"optional.graphs", check_graphs},
    {"optional.export", check_export},
    {"optional.offline-target", check_offline_target},
    {"optional.host-bindings", check_host_bindings},
    {"optional.native-handles", check_native_handles},
    {"optional.import", check_import},
    {0},
};
