/* From a lowered kernel to one that the device has loaded, through the disk cache. An entry is what
 * the plugin exported; its key covers everything that the bytes depend on. */
#include "exec/program.h"

#include "base/log.h"
#include "cache/cache.h"

#include <stdlib.h>

struct collector {
    struct code code;
    size_t capacity;
    bool failed;
};

static void collect(void *context, const void *data, size_t bytes) {
    struct collector *collector = context;
    struct code *code = &collector->code;
    if (!collector->failed && code->bytes + bytes >= collector->capacity) {
        collector->capacity = 2 * (code->bytes + bytes) + 1;
        char *larger = realloc(code->data, collector->capacity);
        collector->failed = !larger;
        code->data = larger ? larger : code->data;
    }
    if (collector->failed)
        return;
    if (bytes)
        memcpy(code->data + code->bytes, data, bytes);
    code->bytes += bytes;
    code->data[code->bytes] = 0;
}

kiln_status code_translate(const struct backend *backend, const kiln_target *target,
                           const kiln_ir_kernel *const *kernels, size_t count,
                           struct code *out_code) {
    struct collector collector = {0};
    collect(&collector, NULL, 0);
    kiln_plugin_error error = {0};
    const kiln_status status = backend->slots.translate(
        target, kernels, count, &(kiln_plugin_sink){collect, &collector}, &error);
    if (status != KILN_OK || collector.failed) {
        free(collector.code.data);
        return status != KILN_OK ? error_from_plugin(status, backend->slots.name, &error)
                                 : error_no_host_memory();
    }
    *out_code = collector.code;
    return KILN_OK;
}

struct digest code_device_digest(const struct device_entry *entry) {
    struct digest digest = registry_core_build();
    digest_add(&digest, &entry->backend->build, sizeof entry->backend->build);
    digest_add(&digest, &entry->target, sizeof entry->target);
    digest_add(&digest, entry->info.name, strlen(entry->info.name));
    digest_add(&digest, entry->info.driver, strlen(entry->info.driver));
    return digest;
}

static struct digest cache_key(const struct variant *variant, const struct unit *unit) {
    const struct digest source = unit_digest(unit);
    struct digest key = code_device_digest(variant->server->queue.entry);
    digest_add(&key, &source, sizeof source);
    digest_add(&key, variant->name, strlen(variant->name));
    digest_add(&key, &variant->key, sizeof variant->key);
    return key;
}

static void export_later(const uint64_t key[2], const void *data, size_t bytes) {
    cache_store(CACHE_KERNELS, (struct digest){key[0], key[1]}, data, bytes);
}

/* Frees the code. `key` is NULL where nothing is cached. */
static kiln_status load(struct variant *variant, kiln_code_kind kind, struct code code,
                        const struct digest *key, kiln_plugin_kernel_info *out_info) {
    const kiln_ir_kernel *ir = &variant->lowered->ir;
    const kiln_plugin_code description = {
        .size = sizeof description,
        .kind = kind,
        .data = code.data,
        .bytes = code.bytes,
        .name = ir->name,
        .group_size = {ir->group_size[0], ir->group_size[1], ir->group_size[2]},
        .binding_count = ir->binding_count,
        .scalar_bytes = ir->scalar_bytes,
        .local_bytes = variant->lowered->local_bytes,
        .export_later = key ? export_later : NULL,
        .cache_key = {key ? key->low : 0, key ? key->high : 0},
    };
    const kiln_status status =
        QUEUE_CALL(&variant->server->queue, load_kernel, &description, &variant->handle, out_info);
    free(code.data);
    return status == KILN_OK
               ? KILN_OK
               : error_set(status, "cannot load the kernel %s: %s", variant->name, error_message());
}

static void export(const struct variant *variant, struct digest key) {
    struct collector collector = {0};
    const kiln_status status = QUEUE_CALL(&variant->server->queue, export_kernel, variant->handle,
                                          &(kiln_plugin_sink){collect, &collector});
    if (status != KILN_OK)
        log_message(KILN_LOG_WARN, "the kernel %s is not cached: %s", variant->name,
                    error_message());
    else if (collector.code.bytes && !collector.failed)
        cache_store(CACHE_KERNELS, key, collector.code.data, collector.code.bytes);
    free(collector.code.data);
}

static kiln_status load_cached(struct variant *variant, const struct unit *unit,
                               kiln_plugin_kernel_info *out_info) {
    const struct queue *queue = &variant->server->queue;
    const bool cached = queue->slots->export_kernel && cache_enabled();
    const struct digest key = cached ? cache_key(variant, unit) : (struct digest){0};
    struct code code = {0};
    if (cached)
        code.data = cache_load(CACHE_KERNELS, key, &code.bytes);
    if (code.data) {
        const kiln_status status = load(variant, KILN_CODE_EXPORTED, code, &key, out_info);
        if (status == KILN_OK || status == KILN_ERROR_DEVICE_LOST)
            return status;
        log_message(KILN_LOG_WARN, "compiling again, since the cached code was refused: %s",
                    error_message());
    }
    const kiln_ir_kernel *ir = &variant->lowered->ir;
    TRY(code_translate(queue->entry->backend, &queue->entry->target, &ir, 1, &code));
    TRY(load(variant, KILN_CODE_TRANSLATED, code, cached ? &key : NULL, out_info));
    if (cached)
        export(variant, key);
    return KILN_OK;
}

kiln_status code_load(struct variant *variant, const struct unit *unit,
                      kiln_plugin_kernel_info *out_info) {
    TRY(process_enter_driver());
    const kiln_status status = load_cached(variant, unit, out_info);
    process_leave_driver();
    return status;
}
