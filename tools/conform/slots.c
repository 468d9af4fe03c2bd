/* The required slots: pages, timelines, copies, launches and their order. */
#include "rig.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static void check_claims(struct rig *rig) {
    const kiln_plugin *plugin = rig->plugin;
    const uint32_t commands = rig->info.commands;
    REQUIRE(rig->info.size == sizeof rig->info && rig->target.size == sizeof rig->target,
            "describe_device", "must keep the sizes that the core set");
    REQUIRE(!(commands >> KILN_COMMAND_TIMESTAMP & 1) ||
                (plugin->create_timer && plugin->read_timer && plugin->destroy_timer),
            "describe_device", "claims TIMESTAMP, which needs the three timer slots");
    REQUIRE(!(commands >> KILN_COMMAND_GRAPH & 1) ||
                (plugin->create_graph && plugin->update_graph && plugin->destroy_graph),
            "describe_device", "claims GRAPH, which needs the three graph slots");
}

static void check_translate(struct rig *rig) {
    struct builder *first = step_kernel(), *second = step_kernel();
    second->ir.name = "kiln_other";
    const kiln_ir_kernel *both[] = {&first->ir, &second->ir};
    const struct blob once = rig_translate(rig, both, 1), again = rig_translate(rig, both, 1);
    REQUIRE(once.bytes == again.bytes && memcmp(once.data, again.data, once.bytes) == 0,
            "translate", "equal kernels and targets give equal code");
    REQUIRE(rig_translate(rig, both, 2).bytes > once.bytes, "translate",
            "writes all the kernels that it is given");
}

/* ---- Timelines ---- */

struct waiter {
    struct rig *rig;
    kiln_status status;
};

static void *wait_on_thread(void *argument) {
    struct waiter *waiter = argument;
    const struct rig *rig = waiter->rig;
    kiln_plugin_error error;
    waiter->status = rig->plugin->wait(rig->device, rig->lanes[0].stream, rig->lanes[0].value,
                                       KILN_FOREVER, &error);
    return NULL;
}

static void check_timeline(struct rig *rig) {
    struct lane *lane = rig->lanes;
    uint64_t reached = 1;
    CALL(rig, poll, lane->stream, &reached);
    REQUIRE(reached == 0, "create_stream", "a timeline starts at 0 (it is at %llu)",
            (unsigned long long)reached);
    for (size_t i = 0; i < 8; i++) {
        lane->value += (uint64_t)1 << 3 * i;
        rig_submit(rig, lane, NULL, 0);
    }
    rig_finish(rig, lane);
    CALL(rig, wait, lane->stream, lane->value - 1, 0);
    CALL(rig, wait, lane->stream, lane->value, 0);
    rig_finish(rig, &rig->lanes[1]);
}

static uint64_t polled(struct rig *rig) {
    uint64_t reached = 0;
    CALL(rig, poll, rig->lanes[0].stream, &reached);
    return reached;
}

static void end_by_waiting(struct rig *rig) {
    CALL(rig, wait, rig->lanes[0].stream, rig->lanes[0].value, KILN_FOREVER);
}

static void end_by_polling(struct rig *rig) {
    for (size_t round = 0; polled(rig) < rig->lanes[0].value; round++) {
        REQUIRE(round < 300000, "submit", "a batch runs with no further call");
        usleep(100);
    }
}

static void end_by_short_waits(struct rig *rig) {
    kiln_status status = KILN_ERROR_TIMEOUT;
    while (status == KILN_ERROR_TIMEOUT)
        status = TRY(rig, wait, rig->lanes[0].stream, rig->lanes[0].value, 20000);
    rig_succeeded(rig, "wait", status);
}

static void end_on_threads(struct rig *rig) {
    struct waiter waiters[4];
    pthread_t threads[COUNT_OF(waiters)];
    conform_enter("wait");
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i].rig = rig;
        REQUIRE(pthread_create(&threads[i], NULL, wait_on_thread, &waiters[i]) == 0, "host",
                "cannot start a thread");
    }
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        pthread_join(threads[i], NULL);
        REQUIRE(waiters[i].status == KILN_OK, "wait", "several threads may wait on one stream");
    }
}

/* A slow batch ends by copying a mark to the host, which must be there when its end is reported. */
static void check_completion(struct rig *rig) {
    static const struct {
        const char *slot;
        void (*end)(struct rig *rig);
    } ways[] = {{"wait", end_by_waiting},
                {"poll", end_by_polling},
                {"wait", end_by_short_waits},
                {"wait", end_on_threads}};
    enum { BYTES = 2 * MIB, ROUNDS = 24 };
    const uint64_t *marks = conform_random_bytes(BYTES);
    kiln_plugin_page *from = rig_upload(rig, marks, BYTES);
    kiln_plugin_page *to = rig_page(rig, KILN_PAGE_DEVICE, BYTES).page;
    const struct memory seen = rig_page(rig, KILN_PAGE_HOST, 128);
    const volatile uint64_t *mark = (const volatile uint64_t *)seen.host;
    kiln_command commands[ROUNDS + 1];
    for (size_t i = 0; i < ROUNDS; i++)
        commands[i] = copy_command(place(to, 0), place(from, 0), BYTES);
    commands[ROUNDS] = copy_command(place(seen.page, 0), place(to, 0), sizeof *marks);

    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        memset(seen.host, 0, sizeof *marks);
        rig_submit(rig, rig->lanes, commands, COUNT_OF(commands));
        ways[way].end(rig);
        if (*mark == marks[0])
            continue;
        for (size_t round = 0; round < 2000 && *mark != marks[0]; round++)
            usleep(1000);
        REQUIRE(*mark != marks[0], ways[way].slot,
                "the timeline reaches a batch's value only once its work has ended");
        REQUIRE(false, "submit", "copies run in order, and the host sees what finished work wrote");
    }
}

/* ---- Pages ---- */

static uint64_t available_memory(struct rig *rig) {
    uint64_t total = 0, available = 0;
    CALL(rig, query_memory, &total, &available);
    REQUIRE(total > 0 && available <= total, "query_memory",
            "what is available is part of the total (%llu of %llu)", (unsigned long long)available,
            (unsigned long long)total);
    return available;
}

static void check_pages(struct rig *rig) {
    static const uint64_t sizes[] = {128, 384, 65536 + 128, 3 * MIB};
    const void *contents[COUNT_OF(sizes)];
    kiln_plugin_page *pages[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        contents[i] = conform_random_bytes(sizes[i]);
        pages[i] = rig_upload(rig, contents[i], sizes[i]);
    }
    conform_enter("cleanup_memory");
    rig->plugin->cleanup_memory(rig->device);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        rig_expect(rig, pages[i], contents[i], sizes[i], "allocate_page",
                   "each page keeps its own contents, through cleanup_memory too");
    available_memory(rig);
}

static uint64_t process_bytes(void) {
    unsigned long long pages = 0;
    FILE *file = fopen("/proc/self/statm", "re");
    REQUIRE(file && fscanf(file, "%llu", &pages) == 1, "host", "cannot read /proc/self/statm");
    fclose(file);
    return pages * (uint64_t)getpagesize();
}

/* Lost pages show in the size of the process, or in what the device has left. */
static bool loses_pages(struct rig *rig, kiln_page_kind kind) {
    enum { ROUNDS = 12 };
    const uint64_t bytes = rig->info.max_page_bytes < 8 * MIB ? rig->info.max_page_bytes : 8 * MIB;
    const uint64_t size = process_bytes(), available = available_memory(rig);
    for (size_t i = 0; i < ROUNDS; i++) {
        rig_page(rig, kind, bytes);
        DESTROY(rig, free_page, rig->pages[--rig->page_count]);
    }
    conform_enter("cleanup_memory");
    rig->plugin->cleanup_memory(rig->device);
    const uint64_t most = (ROUNDS - 2) * bytes;
    return process_bytes() > size + most || available_memory(rig) + most < available;
}

/* Allocators keep some freed memory and other programs take some, so only a steady loss counts. */
static void check_freeing(struct rig *rig) {
    enum { ATTEMPTS = 6 };
    for (kiln_page_kind kind = KILN_PAGE_DEVICE; kind <= KILN_PAGE_HOST; kind++)
        for (size_t attempt = 1; loses_pages(rig, kind); attempt++)
            REQUIRE(attempt < ATTEMPTS, "free_page", "must give back the memory of a %s page",
                    kind == KILN_PAGE_HOST ? "host" : "device");
}

/* ---- Commands ---- */

static void check_copies(struct rig *rig) {
    enum { BYTES = 8192, HALF = BYTES / 2 };
    uint8_t *models[3] = {conform_random_bytes(BYTES), conform_random_bytes(BYTES),
                          conform_random_bytes(BYTES)};
    const struct memory host = rig_page(rig, KILN_PAGE_HOST, BYTES);
    kiln_plugin_page *pages[3] = {rig_upload(rig, models[0], BYTES),
                                  rig_upload(rig, models[1], BYTES), host.page};
    memcpy(host.host, models[2], BYTES);
    for (size_t round = 0; round < 64; round++) {
        /* Each of the eight pairs in turn. Using one half a side keeps the ranges apart. */
        const size_t to = round % 8 / 3, from = round % 8 % 3, upper = round / 8 % 2;
        const uint32_t bytes = 1 + random_below(round % 3 ? 1024 : 9);
        const uint32_t to_offset = upper * HALF + random_below(HALF - bytes);
        const uint32_t from_offset = !upper * HALF + random_below(HALF - bytes);
        const kiln_command command =
            copy_command(place(pages[to], to_offset), place(pages[from], from_offset), bytes);
        rig_submit(rig, rig->lanes, &command, 1);
        memcpy(models[to] + to_offset, models[from] + from_offset, bytes);
    }
    const char *rule = "COPY moves exactly its bytes, between any offsets";
    rig_expect(rig, pages[0], models[0], BYTES, "submit", rule);
    rig_expect(rig, pages[1], models[1], BYTES, "submit", rule);
    conform_same(host.host, models[2], BYTES, "submit", rule);
}

/* Backends may take another way for these. Each reads what the last one wrote. */
static void check_large_copies(struct rig *rig) {
    enum { HALF = 2 * MIB, BYTES = 2 * HALF };
    static const uint32_t ranges[][3] = {{HALF, 0, HALF},
                                         {16, HALF + 48, MIB + 4099},
                                         {HALF + 4, 0, MIB + 16},
                                         {0, HALF + 1, MIB + 8192}};
    uint8_t *model = conform_random_bytes(BYTES);
    kiln_plugin_page *page = rig_upload(rig, model, BYTES);
    kiln_command commands[COUNT_OF(ranges)];
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        commands[i] =
            copy_command(place(page, ranges[i][0]), place(page, ranges[i][1]), ranges[i][2]);
        memcpy(model + ranges[i][0], model + ranges[i][1], ranges[i][2]);
    }
    rig_submit(rig, rig->lanes, commands, COUNT_OF(commands));
    rig_expect(rig, page, model, BYTES, "submit", "a large COPY moves exactly its bytes");
}

static void check_launch(struct rig *rig) {
    enum { BYTES = 16 * STEP_BYTES };
    uint8_t *model = conform_random_bytes(BYTES), *input = conform_random_bytes(BYTES);
    kiln_plugin_page *page = rig_upload(rig, model, BYTES), *other = rig_upload(rig, input, BYTES);
    const kiln_command commands[] = {
        step_command(rig, place(page, 4), place(other, 132), 7, 3),
        step_command(rig, place(page, 1028), place(page, 8), 0xfedcba98, 2),
        step_command(rig, place(page, 1500), place(page, 1500), 9, 4),
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        rig_submit(rig, rig->lanes, &commands[i], 1);
    step_on_host(model + 4, input + 132, 7, 3);
    step_on_host(model + 1028, model + 8, 0xfedcba98, 2);
    step_on_host(model + 1500, model + 1500, 9, 4);
    rig_expect(rig, page, model, BYTES, "submit",
               "LAUNCH runs its groups, with its scalars and each binding's page and offset");
}

/* Commands of a later ABI are longer. */
struct long_command {
    kiln_command command;
    uint64_t future[3];
};

static kiln_command random_command(struct rig *rig, kiln_plugin_page *page, uint8_t *model,
                                   uint32_t cells) {
    const uint32_t cell = random_below(cells), word = (uint32_t)conform_random();
    const uint32_t to = cell * STEP_BYTES;
    const uint32_t from = (cell + 1 + random_below(cells - 1)) % cells * STEP_BYTES;
    if (word % 8 == 0) {
        memcpy(model + to, model + from, STEP_BYTES / 2);
        return copy_command(place(page, to), place(page, from), STEP_BYTES / 2);
    }
    if (word % 8 == 1 && rig->info.commands >> KILN_COMMAND_FILL & 1) {
        memcpy(model + to + 8, &word, sizeof word);
        return fill_command(place(page, to + 8), sizeof word, word);
    }
    const uint32_t source = word % 8 == 2 ? from : to;
    step_on_host(model + to, model + source, word, 1);
    return step_command(rig, place(page, to), place(page, source), word, 1);
}

static void check_order(struct rig *rig) {
    static const size_t lengths[] = {2, 3, 1, 5, 17, 17, 64, 100, 1200, 1, 40};
    enum { CELLS = 3, BYTES = CELLS * STEP_BYTES };
    uint8_t *model = conform_random_bytes(BYTES);
    kiln_plugin_page *page = rig_upload(rig, model, BYTES);
    struct lane *lane = rig->lanes;
    for (size_t round = 0; round < COUNT_OF(lengths); round++) {
        const size_t count = lengths[round];
        struct long_command *batch = conform_allocate(count * sizeof *batch);
        for (size_t i = 0; i < count; i++)
            batch[i].command = random_command(rig, page, model, CELLS);
        CALL(rig, submit, lane->stream, &batch->command, count, sizeof *batch, ++lane->value);
        for (size_t i = 0; i < count; i++)
            if (batch[i].command.kind == KILN_COMMAND_LAUNCH)
                memset((void *)batch[i].command.launch.scalars, 0, 4);
        memset(batch, 0, count * sizeof *batch);
        if (round % 2 == 0)
            rig_expect(rig, page, model, BYTES, "submit",
                       "a command with the barrier flag follows all earlier work; commands lie "
                       "`stride` apart, and they and their arguments live only during the call");
    }
}

/* The commands after a barrier, flagged or not, all see the work before it. */
static void check_overlap(struct rig *rig) {
    enum { WIDTH = 8, GROUPS = 64, PART = GROUPS * STEP_BYTES, BYTES = WIDTH * PART, ROUNDS = 12 };
    uint8_t *models[2] = {conform_random_bytes(BYTES), conform_allocate(BYTES)};
    kiln_plugin_page *pages[2] = {rig_upload(rig, models[0], BYTES),
                                  rig_upload(rig, models[1], BYTES)};
    kiln_command commands[ROUNDS * WIDTH];
    for (uint32_t i = 0; i < COUNT_OF(commands); i++) {
        const size_t side = i / WIDTH % 2, to = i % WIDTH * PART, from = BYTES - PART - to;
        if (i % 5 == 3) {
            commands[i] = copy_command(place(pages[!side], to), place(pages[side], from), PART);
            memcpy(models[!side] + to, models[side] + from, PART);
        } else {
            commands[i] =
                step_command(rig, place(pages[!side], to), place(pages[side], from), i, GROUPS);
            step_on_host(models[!side] + to, models[side] + from, i, GROUPS);
        }
        commands[i].flags = i % WIDTH == 0 ? KILN_COMMAND_FLAG_BARRIER : 0;
    }
    rig_submit(rig, rig->lanes, commands, COUNT_OF(commands));
    rig_expect(rig, pages[0], models[0], BYTES, "submit",
               "a command without the barrier flag overlaps nothing before the last one with it");
}

static void check_far_offsets(struct rig *rig) {
    const uint64_t wanted = ((uint64_t)1 << 32) + 2 * MIB;
    const uint64_t bytes = rig->info.max_page_bytes < wanted ? rig->info.max_page_bytes : wanted;
    if (rig->info.kind != KILN_DEVICE_DISCRETE || available_memory(rig) < 2 * bytes) {
        conform_skip("it needs a GPU with gigabytes of its own to spare");
        return;
    }
    enum { BYTES = 4 * STEP_BYTES };
    kiln_plugin_page *page = rig_page(rig, KILN_PAGE_DEVICE, bytes).page;
    const uint64_t offsets[] = {0, bytes / 2 - BYTES / 2, ((uint64_t)1 << 31) - BYTES / 2,
                                ((uint64_t)1 << 32) - BYTES / 2, bytes - BYTES};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        if (offsets[i] > bytes - BYTES)
            continue;
        uint8_t *model = conform_random_bytes(BYTES);
        const kiln_plugin_place far = place(page, offsets[i]);
        const kiln_command commands[] = {
            copy_command(far, place(rig_upload(rig, model, BYTES), 0), BYTES),
            step_command(rig, far, far, 5, 4)};
        rig_submit(rig, rig->lanes, commands, COUNT_OF(commands));
        step_on_host(model, model, 5, 4);
        conform_same(rig_download(rig, far, BYTES), model, BYTES, "submit",
                     "commands reach every offset of a page of `max_page_bytes`");
    }
}

const struct conform_case conform_slot_cases[] = {
    {"slots.claims", check_claims},
    {"slots.translate", check_translate},
    {"slots.timeline", check_timeline},
    {"slots.completion", check_completion},
    {"slots.pages", check_pages},
    {"slots.freeing", check_freeing},
    {"slots.copy", check_copies},
    {"slots.large-copies", check_large_copies},
    {"slots.launch", check_launch},
    {"slots.order", check_order},
    {"slots.overlap", check_overlap},
    {"slots.far-offsets", check_far_offsets},
    {0},
};
