/* Checks a launch's arguments against the kernel's parameters, and notes what they allow it to
 * assume. */
#include "exec/launch.h"

#include "base/util.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

KILN_PRINTF(3, 4)
static kiln_status refuse(const struct launch *launch, size_t index, const char *format, ...) {
    const kiln_parameter_info *parameter = &launch->kernel->signature->parameters[index];
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return error_set(KILN_ERROR_INVALID_ARGUMENT, "kernel %s, argument %zu (%s%s %s%s): %s",
                     launch->kernel->info.name, index + 1,
                     parameter->kind == KILN_PARAMETER_LOCAL ? "__local " : "",
                     parameter->type_name, parameter->kind == KILN_PARAMETER_VALUE ? "" : "*",
                     parameter->name, reason);
}

static kiln_status refuse_kind(const struct launch *launch, size_t index, const char *wanted) {
    static const char *const names[] = {
        [0] = "no kiln_arg",
        [KILN_ARG_BUFFER] = "a buffer",
        [KILN_ARG_INT] = "an integer",
        [KILN_ARG_UINT] = "an integer",
        [KILN_ARG_FLOAT] = "a float",
        [KILN_ARG_LOCAL] = "kiln_local",
        [KILN_ARG_VALUE] = "kiln_value",
    };
    const uint32_t kind = launch->args[index].kind;
    return refuse(launch, index, "it takes %s, but got %s", wanted,
                  names[kind < COUNT_OF(names) ? kind : 0]);
}

/* Rounds to nearest even. `out_rounded` gets the value of the bits. */
static uint16_t half_bits(double value, double *out_rounded) {
    const uint16_t sign = signbit(value) ? 0x8000 : 0;
    if (!(fabs(value) < 65520)) {
        *out_rounded = value * INFINITY;
        return sign | (isnan(value) ? 0x7e00 : 0x7c00);
    }
    const int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    const double steps = rint(ldexp(fabs(value), 10 - exponent));
    *out_rounded = copysign(ldexp(steps, exponent - 10), value);
    return (uint16_t)(sign + ((exponent + 14) << 10) + (int)steps);
}

static kiln_status take_float(struct launch *launch, size_t index, kiln_type type) {
    const kiln_arg *arg = &launch->args[index];
    const double value = arg->kind == KILN_ARG_FLOAT ? arg->as_float
                         : arg->kind == KILN_ARG_INT ? (double)arg->as_int
                                                     : (double)arg->as_uint;
    double rounded = value;
    uint64_t *bits = &launch->numbers[index];
    *bits = 0;
    if (type == KILN_TYPE_F32) {
        const float narrow = (float)value;
        memcpy(bits, &narrow, sizeof narrow);
        rounded = narrow;
    } else if (type == KILN_TYPE_F64) {
        memcpy(bits, &value, sizeof value);
    } else {
        *bits = half_bits(value, &rounded);
    }
    if (arg->kind == KILN_ARG_INT &&
        !(rounded >= -0x1p63 && rounded < 0x1p63 && (int64_t)rounded == arg->as_int))
        return refuse(launch, index,
                      "it cannot hold %" PRId64 " exactly; pass a float to have it rounded",
                      arg->as_int);
    if (arg->kind == KILN_ARG_UINT && !(rounded < 0x1p64 && (uint64_t)rounded == arg->as_uint))
        return refuse(launch, index,
                      "it cannot hold %" PRIu64 " exactly; pass a float to have it rounded",
                      arg->as_uint);
    return KILN_OK;
}

static kiln_status take_integer(struct launch *launch, size_t index,
                                const kiln_parameter_info *parameter) {
    const kiln_arg *arg = &launch->args[index];
    const kiln_type type = parameter->type;
    const bool is_signed = type == KILN_TYPE_I8 || type == KILN_TYPE_I16 || type == KILN_TYPE_I32 ||
                           type == KILN_TYPE_I64;
    const uint64_t all_bits = UINT64_MAX >> (64 - 8 * parameter->bytes),
                   largest = all_bits >> is_signed;
    const bool negative = arg->kind == KILN_ARG_INT && arg->as_int < 0;
    if (negative ? !is_signed || ~arg->as_uint > largest : arg->as_uint > largest)
        return refuse(launch, index, "it cannot hold %s%" PRIu64, negative ? "-" : "",
                      negative ? -arg->as_uint : arg->as_uint);
    launch->numbers[index] = arg->as_uint & all_bits;
    return KILN_OK;
}

static kiln_status take_value(struct launch *launch, size_t index,
                              const kiln_parameter_info *parameter) {
    const kiln_arg *arg = &launch->args[index];
    if (arg->kind == KILN_ARG_VALUE) {
        if (arg->value_bytes != parameter->bytes)
            return refuse(launch, index, "it has %u bytes, but kiln_value gave %u",
                          parameter->bytes, arg->value_bytes);
        return arg->value ? KILN_OK : refuse(launch, index, "the value is NULL");
    }
    const bool is_integer = arg->kind == KILN_ARG_INT || arg->kind == KILN_ARG_UINT;
    if (parameter->type == KILN_TYPE_OTHER || parameter->lanes != 1)
        return refuse_kind(launch, index, "kiln_value");
    if (parameter->type == KILN_TYPE_F32 || parameter->type == KILN_TYPE_F64 ||
        parameter->type == KILN_TYPE_F16)
        return is_integer || arg->kind == KILN_ARG_FLOAT
                   ? take_float(launch, index, parameter->type)
                   : refuse_kind(launch, index, "a number");
    return is_integer ? take_integer(launch, index, parameter)
                      : refuse_kind(launch, index, "an integer");
}

static kiln_status take_buffer(struct launch *launch, size_t index,
                               const kiln_parameter_info *parameter) {
    const kiln_arg *args = launch->args;
    if (args[index].kind != KILN_ARG_BUFFER)
        return refuse_kind(launch, index, "a buffer");
    const kiln_buffer *buffer = args[index].buffer;
    if (!buffer)
        return KILN_OK;
    const struct server *server = launch->kernel->program->server;
    if (buffer->allocation->memory != &server->memory)
        return refuse(launch, index, "the buffer belongs to %s, not to %s; use kiln_copy",
                      queue_name(buffer->allocation->memory->queue), queue_name(&server->queue));
    if (!buffer->bytes)
        return KILN_OK;
    if (buffer->offset & (parameter->alignment - 1))
        return refuse(launch, index,
                      "the view starts at byte %" PRIu64
                      ", but the type must be aligned to %u bytes",
                      buffer->offset, parameter->alignment);
    if (buffer->offset % 16)
        launch->key.flags &= ~VARIANT_ALIGNED;
    if (buffer->bytes > INT32_MAX)
        launch->key.flags &= ~VARIANT_SMALL_BUFFERS;
    for (size_t i = 0; i < index; i++)
        if (args[i].kind == KILN_ARG_BUFFER && args[i].buffer &&
            buffers_may_overlap(buffer, args[i].buffer))
            launch->key.flags &= ~VARIANT_DISTINCT;
    return KILN_OK;
}

static kiln_status take_local(struct launch *launch, size_t index, uint64_t *total_bytes) {
    const kiln_arg *arg = &launch->args[index];
    if (arg->kind != KILN_ARG_LOCAL)
        return refuse_kind(launch, index, "kiln_local");
    const struct queue *queue = &launch->kernel->program->server->queue;
    const uint32_t limit = queue->entry->target.max_local_bytes;
    if (arg->as_uint > limit || *total_bytes + arg->as_uint > limit)
        return refuse(launch, index,
                      "%" PRIu64 " bytes of local memory, beside %" PRIu64
                      " others, pass the limit of %u on %s",
                      arg->as_uint, *total_bytes, limit, queue_name(queue));
    *total_bytes += arg->as_uint;
    launch->key.local_bytes[index] = (uint32_t)arg->as_uint;
    return KILN_OK;
}

kiln_status launch_take_arguments(struct launch *launch, const kiln_arg *args, size_t count) {
    const struct signature *signature = launch->kernel->signature;
    if (count != signature->parameter_count)
        return error_set(KILN_ERROR_INVALID_ARGUMENT, "kernel %s takes %u argument%s, but got %zu",
                         signature->name, signature->parameter_count,
                         signature->parameter_count == 1 ? "" : "s", count);
    if (count && !args)
        return error_set(KILN_ERROR_INVALID_ARGUMENT, "kernel %s: args is NULL", signature->name);
    launch->args = args;
    launch->key.flags |= VARIANT_DISTINCT | VARIANT_ALIGNED | VARIANT_SMALL_BUFFERS;
    uint64_t local_bytes = signature->local_bytes;
    for (size_t i = 0; i < count; i++) {
        const kiln_parameter_info *parameter = &signature->parameters[i];
        TRY(parameter->kind == KILN_PARAMETER_BUFFER  ? take_buffer(launch, i, parameter)
            : parameter->kind == KILN_PARAMETER_VALUE ? take_value(launch, i, parameter)
                                                      : take_local(launch, i, &local_bytes));
    }
    return KILN_OK;
}
