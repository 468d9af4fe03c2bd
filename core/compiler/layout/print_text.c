/* The text that the host makes of what printf left on the device. */
#include "compiler/layout/layout.h"

#include "base/util.h"
#include "compiler/ir/operations.h"

enum { MAX_SPECIFIER_BYTES = 48 };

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

static void print_cell(const struct specifier *specifier, uint64_t cell, bool is_single,
                       FILE *out) {
    const uint32_t unused = 64 - specifier->bits;
    if (strchr("di", specifier->conversion))
        fprintf(out, specifier->format, (long long)(cell << unused) >> unused);
    else if (strchr("ouxX", specifier->conversion))
        fprintf(out, specifier->format, (unsigned long long)(cell << unused >> unused));
    else if (strchr("aAeEfFgG", specifier->conversion))
        fprintf(out, specifier->format,
                ir_float_number(is_single ? KILN_IR_F32 : KILN_IR_F64, cell));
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

static const char *read_string(const struct kernel_layout *layout,
                               const struct print_argument *argument, const uint8_t **cursor) {
    const uint64_t place = argument->lanes == 1 ? read_cell(cursor) : argument->text;
    return place < layout->text.count ? layout_string(layout, (layout_text)place) : "(null)";
}

static void print_call(const struct kernel_layout *layout, const struct print_call *call,
                       const uint8_t *cursor, FILE *out) {
    const struct print_argument *argument = &layout->print_arguments.items[call->first_argument];
    const struct print_argument *end = argument + call->argument_count;
    for (const char *text = read_string(layout, argument++, &cursor); *text;) {
        if (text[0] != '%' || text[1] == '%') {
            fputc(*text, out);
            text += 1 + (*text == '%');
            continue;
        }
        struct specifier specifier;
        text = read_specifier(text + 1, &specifier);
        if (!specifier.conversion || argument == end)
            return;
        const bool is_string = specifier.conversion == 's';
        if (is_string)
            fprintf(out, specifier.format, read_string(layout, argument, &cursor));
        for (uint32_t lane = 0; !is_string && lane < argument->lanes; lane++) {
            fputs(lane ? "," : "", out);
            print_cell(&specifier, read_cell(&cursor), argument->is_single, out);
        }
        argument++;
    }
}

bool layout_print(const struct kernel_layout *layout, const void *buffer, FILE *out) {
    const uint8_t *cells = (const uint8_t *)buffer + PRINT_HEADER_BYTES;
    uint32_t asked;
    memcpy(&asked, buffer, sizeof asked);
    const uint64_t count = min_u64(asked, PRINT_CELL_COUNT);
    uint64_t done = 0;
    while (done < count) {
        const uint8_t *cursor = cells + done * PRINT_CELL_BYTES;
        const uint64_t index = read_cell(&cursor) - 1;
        if (index >= layout->prints.count || done + layout->prints.items[index].cells > count)
            break;
        print_call(layout, &layout->prints.items[index], cursor, out);
        done += layout->prints.items[index].cells;
    }
    return done == asked;
}
