/* Finding, compiling and retiring the variants of a kernel. */
#include "exec/program.h"

#include "base/log.h"
#include "base/trace.h"
#include "base/util.h"

#include <stdlib.h>

static void free_variant(struct variant *variant) {
    lowered_destroy(variant->lowered);
    free(variant->stored_layout);
    free(variant);
}

static void destroy(struct retired *retired) {
    struct variant *variant = CONTAINER_OF(retired, struct variant, retired);
    struct queue *queue = &variant->server->queue;
    queue_lock(queue);
    list_remove(&variant->in_server);
    queue_unlock(queue);
    if (variant->is_loaded)
        queue->slots->unload_kernel(queue->device, variant->handle);
    free_variant(variant);
}

void variant_drop(struct variant *variant) {
    if (--variant->holders == 0)
        queue_retire(&variant->server->queue, &variant->retired);
}

void variant_release(struct variant *variant) {
    if (!variant)
        return;
    struct queue *queue = &variant->server->queue;
    queue_lock(queue);
    variant_drop(variant);
    queue_unlock(queue);
}

static struct variant *find(kiln_kernel *kernel, const struct variant_key *key) {
    const size_t key_bytes =
        offsetof(struct variant_key, local_bytes) + kernel->info.parameter_count * sizeof(uint32_t);
    struct queue *queue = &kernel->program->server->queue;
    struct variant *found = NULL;
    queue_lock(queue);
    for (struct link *link = kernel->variants.next; !found && link != &kernel->variants;
         link = link->next) {
        struct variant *variant = CONTAINER_OF(link, struct variant, in_kernel);
        found = memcmp(&variant->key, key, key_bytes) == 0 ? variant : NULL;
    }
    if (found) {
        found->holders++;
        list_remove(&found->in_kernel);
        list_insert(kernel->variants.next, &found->in_kernel);
    }
    queue_unlock(queue);
    return found;
}

kiln_status variant_set_layout(const kiln_kernel *kernel, struct variant *variant,
                               const struct kernel_layout *layout, size_t *out_bytes) {
    variant->stored_layout = layout_pack(layout, out_bytes);
    if (!variant->stored_layout)
        return error_no_host_memory();
    if (!layout_unpack(variant->stored_layout, *out_bytes, kernel->signature, &variant->layout))
        return error_set(KILN_ERROR_COMPILE, "internal error: the layout of kernel %s is not valid",
                         variant->name);
    return KILN_OK;
}

/* Makes a variant known, and holds it for the caller. */
static void adopt(kiln_kernel *kernel, struct variant *variant) {
    struct server *server = variant->server;
    variant->may_fault = layout_binds(&variant->layout, BINDING_FAULT);
    variant->prints = layout_binds(&variant->layout, BINDING_PRINT);
    variant->guards_indirect = kernel == server->indirect_guard;
    variant->retired.destroy = destroy;
    variant->holders = 2;
    queue_lock(&server->queue);
    list_insert(&server->variants, &variant->in_server);
    list_insert(kernel->variants.next, &variant->in_kernel);
    kernel->variant_count++;
    if (kernel->variant_count > MAX_VARIANTS) {
        struct variant *oldest = CONTAINER_OF(kernel->variants.previous, struct variant, in_kernel);
        list_remove(&oldest->in_kernel);
        kernel->variant_count--;
        variant_drop(oldest);
    }
    queue_unlock(&server->queue);
}

static kiln_status create(kiln_kernel *kernel, const struct variant_key *key,
                          struct variant **out_variant) {
    const uint64_t start_ns = clock_ns();
    const size_t name_bytes = strlen(kernel->info.name) + 1;
    struct variant *variant = calloc(1, sizeof *variant + name_bytes);
    if (!variant)
        return error_no_host_memory();
    variant->key = *key;
    variant->server = kernel->program->server;
    variant->name = memcpy(variant + 1, kernel->info.name, name_bytes);
    const kiln_status status = (kernel->native ? native_lay_out : code_lay_out)(kernel, variant);
    if (status != KILN_OK) {
        free_variant(variant);
        return status;
    }
    variant->layout_ns = clock_ns() - start_ns;
    adopt(kernel, variant);
    *out_variant = variant;
    return KILN_OK;
}

kiln_status variant_get(kiln_kernel *kernel, const struct variant_key *key,
                        struct variant **out_variant) {
    *out_variant = find(kernel, key);
    if (*out_variant)
        return KILN_OK;
    pthread_mutex_lock(&kernel->compile_lock);
    *out_variant = find(kernel, key);
    const kiln_status status = *out_variant ? KILN_OK : create(kernel, key, out_variant);
    pthread_mutex_unlock(&kernel->compile_lock);
    return status;
}

static kiln_status load(kiln_kernel *kernel, struct variant *variant) {
    const uint64_t start_ns = clock_ns() - variant->layout_ns;
    kiln_plugin_kernel_info info = {sizeof info};
    TRY(process_enter_driver());
    const kiln_status status = (kernel->native ? native_load : code_load)(kernel, variant, &info);
    process_leave_driver();
    TRY(status);
    lowered_destroy(variant->lowered);
    variant->lowered = NULL;
    const uint32_t *size = variant->key.group_size;
    variant->is_too_large =
        info.max_group_items && size[0] * size[1] * size[2] > info.max_group_items;
    if (variant->is_too_large)
        kernel->max_group_items = (unsigned)min_u64(kernel->max_group_items, info.max_group_items);
    variant->is_loaded = true;
    const uint64_t end_ns = clock_ns();
    trace_span(0, "compile", variant->name, start_ns, end_ns, 0);
    log_message(KILN_LOG_INFO, "%s: compiled %s for groups of %u x %u x %u in %u us",
                queue_name(&variant->server->queue), variant->name, size[0], size[1], size[2],
                (unsigned)((end_ns - start_ns) / 1000));
    log_message(KILN_LOG_DEBUG, "%s took %u us before the backend, and has %s checks that report",
                variant->name, (unsigned)(variant->layout_ns / 1000),
                variant->may_fault ? "some" : "no");
    return KILN_OK;
}

kiln_status variant_load(kiln_kernel *kernel, struct variant *variant) {
    if (variant->is_loaded)
        return KILN_OK;
    pthread_mutex_lock(&kernel->compile_lock);
    const kiln_status status = variant->is_loaded ? KILN_OK : load(kernel, variant);
    pthread_mutex_unlock(&kernel->compile_lock);
    return status;
}

kiln_status variant_explain_fault(struct queue *queue, const void *record, char *message,
                                  size_t capacity) {
    _Static_assert(sizeof(struct fault_record) == FAULT_RECORD_BYTES,
                   "the queue carries whole records");
    const struct fault_record *fault = record;
    const struct server *server = CONTAINER_OF(queue, struct server, queue);
    for (struct link *link = server->variants.previous; link != &server->variants;
         link = link->previous) {
        const struct variant *variant = CONTAINER_OF(link, struct variant, in_server);
        if (!variant->may_fault || variant->layout.numbers.identity != fault->identity)
            continue;
        if (!variant->guards_indirect)
            return layout_explain_fault(&variant->layout, fault, message, capacity);
        const uint32_t *limit = queue->entry->info.max_groups;
        snprintf(message, capacity,
                 "an indirect launch asked for more than %u x %u x %u groups, or 2^31 work-items "
                 "on one axis, and did not run; on %s launch such a grid directly",
                 limit[0], limit[1], limit[2], queue_name(queue));
        return KILN_ERROR_UNSUPPORTED;
    }
    snprintf(message, capacity,
             "a kernel's fault record is damaged; an unchecked kernel may have written to it");
    return KILN_ERROR_KERNEL;
}
