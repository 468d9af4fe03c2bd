/* Finding, compiling and retiring the variants of a kernel. */
#include "exec/program.h"

#include "base/log.h"
#include "base/trace.h"
#include "base/util.h"

#include <stdlib.h>

static void destroy(struct retired *retired) {
    struct variant *variant = CONTAINER_OF(retired, struct variant, retired);
    struct queue *queue = &variant->server->queue;
    queue_lock(queue);
    list_remove(&variant->in_server);
    queue_unlock(queue);
    queue->slots->unload_kernel(queue->device, variant->handle);
    lowered_destroy(variant->lowered);
    free(variant);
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

static bool binds(const struct lowered *lowered, uint8_t binding) {
    return lowered->ir.binding_count &&
           memchr(lowered->bindings, binding, lowered->ir.binding_count);
}

/* Makes a loaded variant known. It is kept, and given back held, only if its groups fit. */
static struct variant *adopt(kiln_kernel *kernel, struct variant *variant,
                             uint32_t max_group_items) {
    struct server *server = variant->server;
    const uint32_t *size = variant->key.group_size;
    const bool fits = !max_group_items || size[0] * size[1] * size[2] <= max_group_items;
    variant->may_fault = binds(variant->lowered, BINDING_FAULT);
    variant->prints = binds(variant->lowered, BINDING_PRINT);
    variant->guards_indirect = kernel == server->indirect_guard;
    variant->retired.destroy = destroy;
    queue_lock(&server->queue);
    list_insert(&server->variants, &variant->in_server);
    if (fits) {
        variant->holders = 2;
        list_insert(kernel->variants.next, &variant->in_kernel);
        kernel->variant_count++;
    } else {
        kernel->max_group_items = max_group_items;
        queue_retire(&server->queue, &variant->retired);
    }
    if (kernel->variant_count > MAX_VARIANTS) {
        struct variant *oldest = CONTAINER_OF(kernel->variants.previous, struct variant, in_kernel);
        list_remove(&oldest->in_kernel);
        kernel->variant_count--;
        variant_drop(oldest);
    }
    queue_unlock(&server->queue);
    return fits ? variant : NULL;
}

static kiln_status lower_and_load(const kiln_kernel *kernel, struct variant *variant,
                                  kiln_plugin_kernel_info *out_info) {
    const kiln_program *program = kernel->program;
    TRY(lowered_create(program->unit, (size_t)(kernel - program->kernels), &variant->key,
                       &program->server->queue.entry->target, &variant->lowered));
    return code_load(variant, program->unit, out_info);
}

static kiln_status compile(kiln_kernel *kernel, const struct variant_key *key,
                           struct variant **out_variant) {
    const kiln_program *program = kernel->program;
    const uint64_t start_ns = clock_ns();
    const size_t name_bytes = strlen(kernel->info.name) + 1;
    struct variant *variant = calloc(1, sizeof *variant + name_bytes);
    if (!variant)
        return error_no_host_memory();
    variant->key = *key;
    variant->server = program->server;
    variant->name = memcpy(variant + 1, kernel->info.name, name_bytes);
    kiln_plugin_kernel_info info = {sizeof info};
    const kiln_status status = kernel->native ? native_load(kernel, variant, &info)
                                              : lower_and_load(kernel, variant, &info);
    if (status != KILN_OK) {
        lowered_destroy(variant->lowered);
        free(variant);
        return status;
    }
    *out_variant = adopt(kernel, variant, info.max_group_items);
    const uint64_t end_ns = clock_ns();
    trace_span(0, "compile", kernel->info.name, start_ns, end_ns, 0);
    log_message(KILN_LOG_INFO, "%s: compiled %s for groups of %u x %u x %u in %u us",
                queue_name(&program->server->queue), kernel->info.name, key->group_size[0],
                key->group_size[1], key->group_size[2], (unsigned)((end_ns - start_ns) / 1000));
    return KILN_OK;
}

kiln_status variant_get(kiln_kernel *kernel, const struct variant_key *key,
                        struct variant **out_variant) {
    *out_variant = find(kernel, key);
    if (*out_variant)
        return KILN_OK;
    pthread_mutex_lock(&kernel->compile_lock);
    *out_variant = find(kernel, key);
    const kiln_status status = *out_variant ? KILN_OK : compile(kernel, key, out_variant);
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
        if (!variant->may_fault || variant->lowered->identity != fault->identity)
            continue;
        if (!variant->guards_indirect)
            return lowered_explain_fault(variant->lowered, fault, message, capacity);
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
