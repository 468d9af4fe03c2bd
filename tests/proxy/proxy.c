/* The proxy's slots, each of which may have the planted mishap. */
#include "proxy/proxy.h"

#include "support/test.h"

#include <kiln/kit/support.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

kiln_plugin_entry_fn kiln_plugin_entry; /* the CPU backend's */

struct proxy proxy;
static const kiln_plugin *cpu;

enum { MAX_PAGES = 4096 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct record {
    const kiln_plugin_page *page;
    kiln_page_kind kind;
    uint64_t bytes;
} records[MAX_PAGES];

static struct record *record_of(const kiln_plugin_page *page) {
    struct record *record = records;
    while (record->page != page)
        if (++record == records + MAX_PAGES)
            abort();
    return record;
}

static kiln_status mishap(kiln_plugin_error *error) {
    if (proxy.countdown <= 0 || --proxy.countdown != 0)
        return KILN_OK;
    if (proxy.mishap == PROXY_DELAY) {
        usleep(3000);
        return KILN_OK;
    }
    const kiln_status status =
        proxy.mishap == PROXY_FAIL ? KILN_ERROR_DRIVER : KILN_ERROR_DEVICE_LOST;
    return kiln_kit_fail(error, status, 0, "a planted failure");
}

#define MISHAP(error)                                                                              \
    do {                                                                                           \
        const kiln_status planted = mishap(error);                                                 \
        if (planted != KILN_OK)                                                                    \
            return planted;                                                                        \
    } while (0)

static kiln_status counted(kiln_status status, atomic_long *count) {
    *count += status == KILN_OK;
    return status;
}

static kiln_status count_devices(uint32_t *out_count, kiln_plugin_error *error) {
    const kiln_status status = cpu->count_devices(out_count, error);
    *out_count = 2;
    return status;
}

static kiln_status describe_device(uint32_t index, kiln_plugin_device_info *out_info,
                                   kiln_target *out_target, kiln_plugin_error *error) {
    const kiln_status status = cpu->describe_device(0, out_info, out_target, error);
    snprintf(out_info->name, sizeof out_info->name, "proxy %u", index);
    memset(out_info->uuid, 0, sizeof out_info->uuid);
    out_info->max_groups[1] = 1000;
    if (proxy.minimal)
        out_info->commands = out_info->flags = 0;
    return status;
}

static kiln_status open_device(uint32_t index, kiln_plugin_device **out_device,
                               kiln_plugin_error *error) {
    MISHAP(error);
    proxy.opens++;
    while (index == 1 && proxy.hold_open)
        usleep(500);
    return cpu->open_device(0, out_device, error);
}

static kiln_status allocate_page(kiln_plugin_device *device, kiln_page_kind kind, uint64_t bytes,
                                 kiln_plugin_page **out_page, void **out_host,
                                 kiln_plugin_error *error) {
    MISHAP(error);
    if (proxy.limits[kind] && proxy.bytes[kind] + bytes > proxy.limits[kind])
        return kiln_kit_fail(error, KILN_ERROR_OUT_OF_MEMORY, 0, "the proxy has no more memory");
    const kiln_status status = cpu->allocate_page(device, kind, bytes, out_page, out_host, error);
    if (status == KILN_OK) {
        pthread_mutex_lock(&lock);
        *record_of(NULL) = (struct record){*out_page, kind, bytes};
        proxy.bytes[kind] += bytes;
        if (proxy.bytes[KILN_PAGE_DEVICE] > proxy.peak_device_bytes)
            proxy.peak_device_bytes = proxy.bytes[KILN_PAGE_DEVICE];
        pthread_mutex_unlock(&lock);
    }
    return counted(status, &proxy.pages);
}

static void free_page(kiln_plugin_device *device, kiln_plugin_page *page) {
    pthread_mutex_lock(&lock);
    struct record *record = record_of(page);
    proxy.bytes[record->kind] -= record->bytes;
    record->page = NULL;
    pthread_mutex_unlock(&lock);
    proxy.pages--;
    cpu->free_page(device, page);
}

static kiln_status query_memory(kiln_plugin_device *device, uint64_t *out_total,
                                uint64_t *out_available, kiln_plugin_error *error) {
    MISHAP(error);
    const uint64_t taken = proxy.bytes[KILN_PAGE_DEVICE] + proxy.bytes[KILN_PAGE_HOST];
    *out_total = proxy.available_bytes;
    *out_available = taken < *out_total ? *out_total - taken : 0;
    return *out_total ? KILN_OK : cpu->query_memory(device, out_total, out_available, error);
}

static kiln_status create_stream(kiln_plugin_device *device, kiln_plugin_stream **out_stream,
                                 kiln_plugin_error *error) {
    MISHAP(error);
    return counted(cpu->create_stream(device, out_stream, error), &proxy.streams);
}

static void destroy_stream(kiln_plugin_device *device, kiln_plugin_stream *stream) {
    proxy.streams--;
    cpu->destroy_stream(device, stream);
}

static kiln_status translate(const kiln_target *target, const kiln_ir_kernel *const *kernels,
                             size_t count, const kiln_plugin_sink *sink, kiln_plugin_error *error) {
    MISHAP(error);
    return cpu->translate(target, kernels, count, sink, error);
}

static kiln_status load_kernel(kiln_plugin_device *device, const kiln_plugin_code *code,
                               kiln_plugin_kernel **out_kernel, kiln_plugin_kernel_info *out_info,
                               kiln_plugin_error *error) {
    MISHAP(error);
    const kiln_status status = cpu->load_kernel(device, code, out_kernel, out_info, error);
    if (strstr(code->name, "hungry"))
        out_info->max_group_items = 64;
    return counted(status, &proxy.kernels);
}

/* Such a kernel is only counted, and cannot be launched. */
static kiln_status load_native_kernel(kiln_plugin_device *device, const kiln_plugin_code *code,
                                      kiln_plugin_kernel **out_kernel,
                                      kiln_plugin_kernel_info *out_info, kiln_plugin_error *error) {
    (void)device, (void)code, (void)out_info, (void)error;
    *out_kernel = NULL;
    return counted(KILN_OK, &proxy.kernels);
}

static void unload_kernel(kiln_plugin_device *device, kiln_plugin_kernel *kernel) {
    proxy.kernels--;
    if (kernel)
        cpu->unload_kernel(device, kernel);
}

static kiln_status submit(kiln_plugin_device *device, kiln_plugin_stream *stream,
                          const kiln_command *commands, size_t count, size_t stride, uint64_t value,
                          kiln_plugin_error *error) {
    MISHAP(error);
    for (size_t i = 0; proxy.refuses_waits && i < count; i++)
        if (commands[i].kind == KILN_COMMAND_WAIT)
            return kiln_kit_fail(error, KILN_ERROR_DRIVER, 0, "a planted failure");
    kiln_command reversed[2];
    if (proxy.reverses && count == 2 && commands[0].kind == KILN_COMMAND_LAUNCH &&
        commands[1].kind == KILN_COMMAND_LAUNCH && !commands[1].flags) {
        reversed[0] = commands[1];
        reversed[1] = commands[0];
        commands = reversed;
    }
    return cpu->submit(device, stream, commands, count, stride, value, error);
}

static kiln_status poll(kiln_plugin_device *device, kiln_plugin_stream *stream, uint64_t *out_value,
                        kiln_plugin_error *error) {
    static _Atomic uint64_t newest; /* only a batch that has just ended can have failed */
    const kiln_status status = cpu->poll(device, stream, out_value, error);
    uint64_t known = newest;
    while (known < *out_value && !atomic_compare_exchange_weak(&newest, &known, *out_value))
        ;
    return status == KILN_OK && known < *out_value ? mishap(error) : status;
}

static kiln_status wait(kiln_plugin_device *device, kiln_plugin_stream *stream, uint64_t value,
                        uint64_t timeout_ns, kiln_plugin_error *error) {
    MISHAP(error);
    proxy.waits++;
    return cpu->wait(device, stream, value, timeout_ns, error);
}

static kiln_status create_timer(kiln_plugin_device *device, kiln_plugin_timer **out_timer,
                                kiln_plugin_error *error) {
    MISHAP(error);
    return counted(cpu->create_timer(device, out_timer, error), &proxy.timers);
}

static kiln_status read_timer(kiln_plugin_device *device, kiln_plugin_timer *timer,
                              uint64_t *out_ns, kiln_plugin_error *error) {
    MISHAP(error);
    return cpu->read_timer(device, timer, out_ns, error);
}

static void destroy_timer(kiln_plugin_device *device, kiln_plugin_timer *timer) {
    proxy.timers--;
    cpu->destroy_timer(device, timer);
}

const kiln_plugin *proxy_entry(const kiln_plugin_host *host, kiln_plugin_error *error) {
    static kiln_plugin table;
    cpu = kiln_plugin_entry(host, error);
    table = (kiln_plugin){
        sizeof table,
        KILN_PLUGIN_ABI_MAJOR,
        KILN_PLUGIN_ABI_MINOR,
        "proxy",
        .count_devices = count_devices,
        .describe_device = describe_device,
        .open_device = open_device,
        .close_device = cpu->close_device,
        .allocate_page = allocate_page,
        .free_page = free_page,
        .query_memory = query_memory,
        .cleanup_memory = cpu->cleanup_memory,
        .create_stream = create_stream,
        .destroy_stream = destroy_stream,
        .translate = translate,
        .load_kernel = load_kernel,
        .unload_kernel = unload_kernel,
        .submit = submit,
        .poll = poll,
        .wait = wait,
        .create_timer = create_timer,
        .read_timer = read_timer,
        .destroy_timer = destroy_timer,
        .native_page = cpu->native_page,
        .load_native_kernel = load_native_kernel,
    };
    return &table;
}

kiln_client *proxy_open(void) {
    kiln_client *client = NULL;
    ASSERT_OK(kiln_backend_register(proxy_entry));
    ASSERT_OK(kiln_client_open("proxy:0", &client));
    return client;
}
