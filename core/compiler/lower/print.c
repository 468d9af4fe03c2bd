/* printf on the device. A work-item reserves cells in BINDING_PRINT, and stores the call's number
 * and its arguments there; the host makes the text. */
#include "compiler/lower/builtin.h"

/* The text of an argument that is a string literal, or LAYOUT_NONE. */
static layout_text literal_text(struct lowering *lowering, const struct expression *argument) {
    if (argument->kind != EXPRESSION_ADDRESS || argument->a->kind != EXPRESSION_VARIABLE ||
        !argument->a->variable->is_string)
        return LAYOUT_NONE;
    return lower_keep_string(lowering, (const char *)argument->a->variable->data);
}

static ir_value as_cell(struct lowering *lowering, const struct value *value, uint32_t lane) {
    const enum type_kind kind = value->type->kind;
    if (kind == TYPE_POINTER)
        return lower_pointer_number(lowering, value->pointer);
    if (!lower_is_float(kind))
        return lower_cast(lowering, kind, TYPE_ULONG, value->lanes[lane]);
    const ir_value bits = lower_to_bits(lowering, kind == TYPE_DOUBLE ? kind : TYPE_FLOAT,
                                        lower_widen(lowering, kind, value->lanes[lane]));
    return ir_convert(lowering->ir, KILN_IR_ZEXT, KILN_IR_I64, bits);
}

static struct print_call note_call(struct lowering *lowering, const struct expression *call) {
    struct kernel_layout *layout = lowering->layout;
    struct arena *arena = &lowering->result->arena;
    struct print_call note = {literal_text(lowering, call->arguments[0]),
                              (uint32_t)layout->print_arguments.count, call->argument_count - 1, 1};
    if (note.format == LAYOUT_NONE)
        lower_fail(lowering, "the format of printf must be a string literal");
    for (uint32_t i = 1; i < call->argument_count; i++) {
        const struct type *type = call->arguments[i]->type;
        struct print_argument argument = {.text = literal_text(lowering, call->arguments[i])};
        argument.lanes = argument.text != LAYOUT_NONE ? 0 : type_is_number(type) ? type->lanes : 1;
        argument.is_single = type->kind == TYPE_HALF || type->kind == TYPE_FLOAT;
        note.cells += argument.lanes;
        VECTOR_PUSH(arena, &layout->print_arguments, argument);
    }
    VECTOR_PUSH(arena, &layout->prints, note);
    return note;
}

static void store_cell(struct ir_builder *ir, ir_value cells, uint32_t index, ir_value value) {
    ir_store(ir, cells, &value,
             (struct ir_access){.displacement =
                                    (int32_t)(PRINT_HEADER_BYTES + index * PRINT_CELL_BYTES)});
}

struct value lower_printf(struct lowering *lowering, const struct call *call) {
    struct ir_builder *ir = lowering->ir;
    const struct print_call note = note_call(lowering, call->expression);
    const ir_value buffer = ir_pointer(ir, lowering->print_buffer->number);
    const ir_value status = ir_variable(ir, KILN_IR_I32, 0);
    ir_set(ir, status, ir_i32(ir, UINT32_MAX));

    /* Once it is past the end the count stays there, and so cannot wrap. */
    const ir_value asked =
        ir_load(ir, KILN_IR_I32, buffer, (struct ir_access){.flags = KILN_IR_VOLATILE});
    ir_if(ir, ir_binary_constant(ir, KILN_IR_ULE, asked, PRINT_CELL_COUNT), 0);
    const ir_value first =
        ir_atomic(ir, KILN_IR_ATOMIC_ADD, buffer, ir_i32(ir, note.cells), KILN_IR_NONE);
    ir_if(ir, ir_binary_constant(ir, KILN_IR_ULT, first, PRINT_CELL_COUNT), 0);
    const ir_value cells = ir_offset(ir, buffer, first, PRINT_CELL_BYTES, 0);
    store_cell(ir, cells, 0, ir_i64(ir, lowering->layout->prints.count));
    const ir_value end = ir_binary_constant(ir, KILN_IR_ADD, first, note.cells);
    ir_if(ir, ir_binary_constant(ir, KILN_IR_ULE, end, PRINT_CELL_COUNT), 0);
    for (uint32_t i = 0, cell = 1; i < note.argument_count; i++)
        for (uint32_t lane = 0;
             lane < lowering->layout->print_arguments.items[note.first_argument + i].lanes; lane++)
            store_cell(ir, cells, cell++, as_cell(lowering, &call->arguments[i + 1], lane));
    ir_set(ir, status, ir_i32(ir, 0));
    ir_end(ir);
    ir_end(ir);
    ir_end(ir);
    return lower_scalar(TYPE_INT, ir_get(ir, status));
}
