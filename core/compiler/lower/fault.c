/* Faults: the sites of checked accesses, the code that fills a `struct fault_record`, and the
 * message that the host makes of it. */
#include "compiler/lower/lower.h"

#include <inttypes.h>

#define SITE_LOOP_LIMIT UINT32_MAX

/* What `fault_record.details` holds. */
struct details {
    uint64_t site;
    int64_t offset;
    uint64_t bound;
    uint64_t item[3];
};
_Static_assert(sizeof(struct details) <= sizeof((struct fault_record){0}.details), "too large");

/* ---- Sites ---- */

static const char *keep(struct lowering *lowering, const char *text) {
    return arena_copy(&lowering->result->arena, text, strlen(text));
}

static const struct object_note *describe(struct lowering *lowering, const struct object *object) {
    struct object_note *note = ARENA_NEW(&lowering->result->arena, struct object_note);
    const struct type *type = object->type;
    /* Of a parameter, `type` is one element already. */
    const bool is_variable =
        object->shape.space != KILN_IR_SPACE_GLOBAL && type->bytes == object->shape.bytes;
    if (type->kind == TYPE_ARRAY && is_variable)
        type = type->element;
    for (; type->kind == TYPE_ARRAY && note->rank < COUNT_OF(note->extents); type = type->element)
        note->extents[note->rank++] = (uint32_t)max_u64(type->count, 1);
    const bool counts_bytes = type->kind == TYPE_VOID || !type->bytes;
    note->name = keep(lowering, object->name);
    note->element_name = counts_bytes ? "byte" : type_is_number(type) ? type->name : "element";
    note->element_name = keep(lowering, note->element_name);
    note->element_bytes = counts_bytes ? 1 : type->bytes;
    return note;
}

uint32_t lower_site(struct lowering *lowering, struct object *object, struct site site,
                    struct location at) {
    if (lowering->key->checks != KILN_CHECKS_REPORT)
        return 0;
    const char **path = lower_memo(lowering, MEMO_FILE, NULL, at.file, sizeof *path);
    if (!*path)
        *path = keep(lowering, at.file->path);
    if (object && !object->note)
        object->note = describe(lowering, object);
    site.path = *path;
    site.line = at.line;
    site.column = at.column;
    site.object = object ? object->note : NULL;
    VECTOR_PUSH(lowering->arena, &lowering->notes->sites, site);
    return (uint32_t)lowering->notes->sites.count - 1;
}

/* ---- On the device ---- */

static void write_record(struct lowering *lowering, ir_value site, ir_value offset,
                         ir_value bound) {
    struct ir_builder *ir = lowering->ir;
    const ir_value record = ir_pointer(ir, lowering->fault_record->number);
    const ir_value tag =
        ir_load(ir, KILN_IR_I32, record, (struct ir_access){.flags = KILN_IR_VOLATILE});
    ir_if(ir, ir_binary_constant(ir, KILN_IR_EQ, tag, 0), 0);
    const ir_value old = ir_atomic(ir, KILN_IR_ATOMIC_COMPARE_EXCHANGE, record, ir_i32(ir, 0),
                                   lower_slot(lowering, SLOT_FAULT_TAG, 0));
    ir_if(ir, ir_binary_constant(ir, KILN_IR_EQ, old, 0), 0);
    const ir_value identity = ir_i32(ir, lowering->result->identity);
    ir_store(ir, record, &identity,
             (struct ir_access){.displacement = offsetof(struct fault_record, identity)});
    const ir_value details[] = {ir_convert(ir, KILN_IR_ZEXT, KILN_IR_I64, site),
                                offset,
                                bound,
                                lower_global_id(lowering, 0),
                                lower_global_id(lowering, 1),
                                lower_global_id(lowering, 2)};
    for (size_t i = 0; i < COUNT_OF(details); i++)
        ir_store(ir, record, &details[i],
                 (struct ir_access){
                     .displacement =
                         (int32_t)(offsetof(struct fault_record, details) + i * sizeof(uint64_t))});
    ir_end(ir);
    ir_end(ir);
}

void lower_emit_fault(void *context, struct ir_builder *builder, ir_value site, ir_value offset,
                      ir_value bound) {
    struct lowering *lowering = context;
    struct ir_builder *own = lowering->ir;
    lowering->ir = builder;
    write_record(lowering, site, offset, bound);
    lowering->ir = own;
}

/* Once the driver's count of rounds is spent, every loop ends early: so does this short one, whose
 * length no compiler can know. */
void lower_loop_canary(struct lowering *lowering) {
    struct ir_builder *ir = lowering->ir;
    const ir_value expected =
        ir_binary_constant(ir, KILN_IR_ADD, lower_slot(lowering, SLOT_DIMENSIONS, 0), 2);
    const ir_value rounds = ir_variable(ir, KILN_IR_I32, 0);
    ir_set(ir, rounds, ir_i32(ir, 0));
    ir_control(ir, KILN_IR_LOOP, UNROLL_NEVER);
    const ir_value done = ir_get(ir, rounds);
    ir_break_if(ir, ir_binary(ir, KILN_IR_EQ, done, expected));
    ir_set(ir, rounds, ir_binary_constant(ir, KILN_IR_ADD, done, 1));
    ir_end(ir);
    ir_if(ir, ir_binary(ir, KILN_IR_ULT, ir_get(ir, rounds), expected), KILN_IR_UNLIKELY);
    write_record(lowering, ir_i32(ir, SITE_LOOP_LIMIT), ir_i64(ir, 0), ir_i64(ir, 0));
    ir_end(ir);
}

/* ---- On the host ---- */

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
static void append_stray(struct text *text, const struct object_note *object,
                         const struct details *details) {
    uint64_t count = details->bound / object->element_bytes;
    int64_t index = divide_down(details->offset, object->element_bytes);
    if (index >= 0 && (uint64_t)index < count) /* a wide access that starts inside */
        index = (int64_t)count;
    int64_t inner[COUNT_OF(object->extents)];
    for (uint32_t axis = object->rank; axis-- > 0;) {
        const int64_t outer = divide_down(index, object->extents[axis]);
        inner[axis] = (int64_t)((uint64_t)index - (uint64_t)outer * object->extents[axis]);
        index = outer;
        count /= object->extents[axis];
    }
    append(text, "%s[%" PRId64 "]", object->name, index);
    for (uint32_t axis = 0; axis < object->rank; axis++)
        append(text, "[%" PRId64 "]", inner[axis]);
    append(text, ", but %s has %" PRIu64, object->name, count);
    for (uint32_t axis = 0; axis < object->rank; axis++)
        append(text, " x %u", object->extents[axis]);
    append(text, " %s%s", object->element_name, count == 1 && !object->rank ? "" : "s");
}

static void append_access(struct text *text, const struct site *site,
                          const struct details *details) {
    const uint64_t offset = (uint64_t)details->offset;
    const bool is_spoiled = offset - MISALIGNED_OFFSET < details->bound;
    const bool lies_inside = offset < details->bound && details->bound - offset >= site->bytes;
    if (!site->object)
        append(text, "through a null or invalid pointer");
    else if (is_spoiled || lies_inside)
        append(text,
               "%u bytes at byte %" PRIu64
               " of %s, a misaligned address: it must be a multiple of %u",
               site->bytes, offset % MISALIGNED_OFFSET, site->object->name, site->alignment);
    else
        append_stray(text, site->object, details);
}

static void append_item(struct text *text, const uint64_t item[3]) {
    const int axes = item[2] ? 3 : item[1] ? 2 : 1;
    for (int axis = 0; axis < axes; axis++)
        append(text, "%s%" PRIu64, axis ? "," : " (work-item ", item[axis]);
    append(text, ")");
}

kiln_status lowered_explain_fault(const struct lowered *lowered, const struct fault_record *record,
                                  char *message, size_t capacity) {
    static const char *const verbs[] = {
        [ACCESS_READ] = "read", [ACCESS_WRITE] = "wrote", [ACCESS_UPDATE] = "updated"};
    const struct lowered_notes *notes = lowered->notes;
    struct text text = {message, capacity};
    struct details details;
    memcpy(&details, record->details, sizeof details);
    if (details.site == SITE_LOOP_LIMIT) {
        append(&text,
               "kernel %s ran more than about %u loop rounds, where this driver silently "
               "ends loops; do less in each work-item, or use another backend",
               notes->kernel, notes->loop_limit);
        append_item(&text, details.item);
        return KILN_ERROR_KERNEL;
    }
    if (details.site >= notes->sites.count) {
        append(&text, "kernel %s made a stray access", notes->kernel);
        return KILN_ERROR_OUT_OF_BOUNDS;
    }
    const struct site *site = &notes->sites.items[details.site];
    append(&text, "%s:%u:%u: kernel %s %s ", site->path, site->line, site->column, notes->kernel,
           verbs[site->kind]);
    append_access(&text, site, &details);
    append_item(&text, details.item);
    return KILN_ERROR_OUT_OF_BOUNDS;
}
