/* The message that the host makes of a fault record. */
#include "compiler/layout/layout.h"

#include "base/util.h"

#include <inttypes.h>
#include <stdarg.h>

struct text {
    char *next;
    size_t left;
};

static void append(struct text *text, const char *format, ...) KILN_PRINTF(2, 3);
static void append(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text->next, text->left, format, arguments);
    va_end(arguments);
    const size_t written = length < 0 || !text->left ? 0 : min_u64((size_t)length, text->left - 1);
    text->next += written;
    text->left -= written;
}

static int64_t divide_down(int64_t a, int64_t b) { return a / b - (a % b < 0); }

/* Such as "tile[16][3], but tile has 16 x 16 floats". */
static void append_stray(struct text *text, const struct kernel_layout *layout,
                         const struct object_note *object, const struct fault_record *record) {
    const char *name = layout_string(layout, object->name);
    uint64_t count = record->bound / object->element_bytes;
    int64_t index = divide_down(record->offset, object->element_bytes);
    if (index >= 0 && (uint64_t)index < count) /* a wide access that starts inside */
        index = (int64_t)count;
    int64_t inner[COUNT_OF(object->extents)];
    for (uint32_t axis = object->rank; axis-- > 0;) {
        const int64_t outer = divide_down(index, object->extents[axis]);
        inner[axis] = (int64_t)((uint64_t)index - (uint64_t)outer * object->extents[axis]);
        index = outer;
        count /= object->extents[axis];
    }
    append(text, "%s[%" PRId64 "]", name, index);
    for (uint32_t axis = 0; axis < object->rank; axis++)
        append(text, "[%" PRId64 "]", inner[axis]);
    append(text, ", but %s has %" PRIu64, name, count);
    for (uint32_t axis = 0; axis < object->rank; axis++)
        append(text, " x %u", object->extents[axis]);
    append(text, " %s%s", layout_string(layout, object->element_name),
           count == 1 && !object->rank ? "" : "s");
}

static void append_access(struct text *text, const struct kernel_layout *layout,
                          const struct site *site, const struct fault_record *record) {
    const struct object_note *object =
        site->object == LAYOUT_NONE ? NULL : &layout->objects.items[site->object];
    const uint64_t offset = (uint64_t)record->offset;
    const bool is_spoiled = offset - MISALIGNED_OFFSET < record->bound;
    const bool lies_inside = offset < record->bound && record->bound - offset >= site->bytes;
    if (!object)
        append(text, "through a null or invalid pointer");
    else if (is_spoiled || lies_inside)
        append(text,
               "%u bytes at byte %" PRIu64
               " of %s, a misaligned address: it must be a multiple of %u",
               site->bytes, offset % MISALIGNED_OFFSET, layout_string(layout, object->name),
               site->alignment);
    else
        append_stray(text, layout, object, record);
}

static void append_item(struct text *text, const uint64_t item[3]) {
    const int axes = item[2] ? 3 : item[1] ? 2 : 1;
    for (int axis = 0; axis < axes; axis++)
        append(text, "%s%" PRIu64, axis ? "," : " (work-item ", item[axis]);
    append(text, ")");
}

kiln_status layout_explain_fault(const struct kernel_layout *layout,
                                 const struct fault_record *record, char *message,
                                 size_t capacity) {
    static const char *const verbs[] = {
        [ACCESS_READ] = "read", [ACCESS_WRITE] = "wrote", [ACCESS_UPDATE] = "updated"};
    const char *kernel = layout_string(layout, layout->numbers.kernel);
    struct text text = {message, capacity};
    if (record->site == SITE_LOOP_LIMIT) {
        append(&text,
               "kernel %s ran more than about %u loop rounds, where this driver silently "
               "ends loops; do less in each work-item, or use another backend",
               kernel, layout->numbers.loop_limit);
        append_item(&text, record->item);
        return KILN_ERROR_KERNEL;
    }
    if (record->site >= layout->sites.count) {
        append(&text, "kernel %s made a stray access", kernel);
        return KILN_ERROR_OUT_OF_BOUNDS;
    }
    const struct site *site = &layout->sites.items[record->site];
    append(&text, "%s:%u:%u: kernel %s %s ", layout_string(layout, site->path), site->line,
           site->column, kernel, verbs[site->kind]);
    append_access(&text, layout, site, record);
    append_item(&text, record->item);
    return KILN_ERROR_OUT_OF_BOUNDS;
}
