/* printf. A work-item reserves room in BINDING_PRINT and stores the call's number and its arguments
 * there, in cells of 8 bytes; the host makes the text. The header's first word counts the cells
 * that were asked for, so it tells when some did not fit. */
#include "compiler/lower/builtin.h"

enum {
    CELL_BYTES = 8,
    CELL_COUNT = (PRINT_BUFFER_BYTES - PRINT_HEADER_BYTES) / CELL_BYTES,
    MAX_SPECIFIER_BYTES = 48,
};

struct print_argument {
    const char *text; /* for %s, which takes no cell */
    uint32_t lanes;
    bool is_single; /* the cell holds an f32, not an f64 or an integer */
};

struct print_call {
    const char *format;
    const struct print_argument *arguments;
    uint32_t argument_count;
    uint32_t cells; /* with the first, which is this call's number from 1 */
};

/* ---- On the device ---- */

/* The text of an argument that is a string literal, or NULL. */
static const char *literal_text(struct lowering *lowering, const struct expression *argument) {
    if (argument->kind != EXPRESSION_ADDRESS || argument->a->kind != EXPRESSION_VARIABLE ||
        !argument->a->variable->is_string)
        return NULL;
    const char *text = (const char *)argument->a->variable->data;
    return arena_copy(&lowering->result->arena, text, strlen(text));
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

static const struct print_call *note_call(struct lowering *lowering,
                                          const struct expression *call) {
    struct arena *arena = &lowering->result->arena;
    struct print_argument *arguments =
        ARENA_ARRAY(arena, struct print_argument, call->argument_count);
    struct print_call *note = ARENA_NEW(arena, struct print_call);
    *note = (struct print_call){literal_text(lowering, call->arguments[0]), arguments,
                                call->argument_count - 1, 1};
    if (!note->format)
        lower_fail(lowering, "the format of printf must be a string literal");
    for (uint32_t i = 0; i < note->argument_count; i++) {
        const struct type *type = call->arguments[i + 1]->type;
        arguments[i].text = literal_text(lowering, call->arguments[i + 1]);
        arguments[i].lanes = arguments[i].text ? 0 : type_is_number(type) ? type->lanes : 1;
        arguments[i].is_single = type->kind == TYPE_HALF || type->kind == TYPE_FLOAT;
        note->cells += arguments[i].lanes;
    }
    VECTOR_PUSH(arena, &lowering->notes->prints, note);
    return note;
}

static void store_cell(struct ir_builder *ir, ir_value cells, uint32_t index, ir_value value) {
    ir_store(
        ir, cells, &value,
        (struct ir_access){.displacement = (int32_t)(PRINT_HEADER_BYTES + index * CELL_BYTES)});
}

struct value lower_printf(struct lowering *lowering, const struct call *call) {
    struct ir_builder *ir = lowering->ir;
    const struct print_call *note = note_call(lowering, call->expression);
    const ir_value buffer = ir_pointer(ir, lowering->print_buffer->number);
    const ir_value status = ir_variable(ir, KILN_IR_I32, 0);
    ir_set(ir, status, ir_i32(ir, UINT32_MAX));

    /* Once it is past the end the count stays there, and so cannot wrap. */
    const ir_value asked =
        ir_load(ir, KILN_IR_I32, buffer, (struct ir_access){.flags = KILN_IR_VOLATILE});
    ir_if(ir, ir_binary_constant(ir, KILN_IR_ULE, asked, CELL_COUNT), 0);
    const ir_value first =
        ir_atomic(ir, KILN_IR_ATOMIC_ADD, buffer, ir_i32(ir, note->cells), KILN_IR_NONE);
    ir_if(ir, ir_binary_constant(ir, KILN_IR_ULT, first, CELL_COUNT), 0);
    const ir_value cells = ir_offset(ir, buffer, first, CELL_BYTES, 0);
    store_cell(ir, cells, 0, ir_i64(ir, lowering->notes->prints.count));
    const ir_value end = ir_binary_constant(ir, KILN_IR_ADD, first, note->cells);
    ir_if(ir, ir_binary_constant(ir, KILN_IR_ULE, end, CELL_COUNT), 0);
    for (uint32_t i = 0, cell = 1; i < note->argument_count; i++)
        for (uint32_t lane = 0; lane < note->arguments[i].lanes; lane++)
            store_cell(ir, cells, cell++, as_cell(lowering, &call->arguments[i + 1], lane));
    ir_set(ir, status, ir_i32(ir, 0));
    ir_end(ir);
    ir_end(ir);
    ir_end(ir);
    return lower_scalar(TYPE_INT, ir_get(ir, status));
}

/* ---- On the host ---- */

struct specifier {
    char format[MAX_SPECIFIER_BYTES]; /* for fprintf; integers are long long */
    char conversion;
    uint32_t bits; /* of an integer */
};

/* `text` follows a percent sign. Returns what follows the specifier. */
static const char *read_specifier(const char *text, struct specifier *out) {
    const int options = (int)strspn(text, "-+ #0123456789.");
    const char *length = text + options;
    length += strspn(length, "v0123456789");
    const size_t length_bytes = strspn(length, "hlz");
    out->conversion = length[length_bytes];
    out->bits = length[0] == 'l' || length[0] == 'z'   ? 64
                : length[0] != 'h' || length[1] == 'l' ? 32
                : length[1] == 'h'                     ? 8
                                                       : 16;
    snprintf(out->format, sizeof out->format, "%%%.*s%s%c",
             (int)min_u64(options, MAX_SPECIFIER_BYTES - 8), text,
             strchr("diouxX", out->conversion) ? "ll" : "", out->conversion);
    return length + length_bytes + (out->conversion != '\0');
}

static double real_of(uint64_t cell, bool is_single) {
    const union {
        uint32_t bits;
        float number;
    } single = {(uint32_t)cell};
    const union {
        uint64_t bits;
        double number;
    } real = {cell};
    return is_single ? single.number : real.number;
}

static void print_cell(const struct specifier *specifier, uint64_t cell, bool is_single,
                       FILE *out) {
    const uint32_t unused = 64 - specifier->bits;
    if (strchr("di", specifier->conversion))
        fprintf(out, specifier->format, (long long)(cell << unused) >> unused);
    else if (strchr("ouxX", specifier->conversion))
        fprintf(out, specifier->format, (unsigned long long)(cell << unused >> unused));
    else if (strchr("aAeEfFgG", specifier->conversion))
        fprintf(out, specifier->format, real_of(cell, is_single));
    else if (specifier->conversion == 'c')
        fprintf(out, specifier->format, (int)(uint8_t)cell);
    else if (specifier->conversion == 'p')
        fprintf(out, specifier->format, (void *)(uintptr_t)cell);
}

static uint64_t read_cell(const uint8_t **cursor) {
    uint64_t cell;
    memcpy(&cell, *cursor, sizeof cell);
    *cursor += sizeof cell;
    return cell;
}

static void print_call(const struct print_call *call, const uint8_t *cursor, FILE *out) {
    const struct print_argument *argument = call->arguments;
    for (const char *text = call->format; *text;) {
        if (text[0] != '%' || text[1] == '%') {
            fputc(*text, out);
            text += 1 + (*text == '%');
            continue;
        }
        struct specifier specifier;
        text = read_specifier(text + 1, &specifier);
        if (!specifier.conversion || argument == call->arguments + call->argument_count)
            return;
        if (argument->text && specifier.conversion == 's')
            fprintf(out, specifier.format, argument->text);
        for (uint32_t lane = 0; lane < argument->lanes; lane++) {
            fputs(lane ? "," : "", out);
            print_cell(&specifier, read_cell(&cursor), argument->is_single, out);
        }
        argument++;
    }
}

bool lowered_print(const struct lowered *lowered, const void *buffer, FILE *out) {
    const struct lowered_notes *notes = lowered->notes;
    const uint8_t *cells = (const uint8_t *)buffer + PRINT_HEADER_BYTES;
    uint32_t asked;
    memcpy(&asked, buffer, sizeof asked);
    const uint64_t count = min_u64(asked, CELL_COUNT);
    uint64_t done = 0;
    while (done < count) {
        const uint8_t *cursor = cells + done * CELL_BYTES;
        const uint64_t index = read_cell(&cursor) - 1;
        if (index >= notes->prints.count || done + notes->prints.items[index]->cells > count)
            break;
        print_call(notes->prints.items[index], cursor, out);
        done += notes->prints.items[index]->cells;
    }
    return done == asked;
}
