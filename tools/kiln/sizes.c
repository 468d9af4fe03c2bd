/* Recursive descent over this grammar:
 *
 *     sizes   = sum {"," sum}
 *     sum     = product {("+" | "-") product}
 *     product = factor {("*" | "/") factor}
 *     factor  = COUNT | NAME | "(" sum ")" */
#include "sizes.h"

#include "source.h"

#include <ctype.h>
#include <string.h>

enum { MAX_DEPTH = 32 };

struct reader {
    const char *option, *text, *at;
    const kiln_program_desc *options;
    int depth;
};

static outcome malformed(const struct reader *reader) {
    return complain(
        WRONG_USAGE,
        "%s takes one to three counts, as in %s 64,32, or with -DN=64 %s N,N/2; not \"%s\"",
        reader->option, reader->option, reader->option, reader->text);
}

static bool accept(struct reader *reader, char symbol) {
    reader->at += strspn(reader->at, " ");
    if (*reader->at != symbol)
        return false;
    reader->at++;
    return true;
}

static outcome name(struct reader *reader, uint64_t *out_value) {
    const char *start = reader->at;
    while (isalnum((unsigned char)*reader->at) || *reader->at == '_')
        reader->at++;
    const int length = (int)(reader->at - start);
    const char *value = length ? source_find_define(reader->options, start, length) : NULL;
    if (!value)
        return malformed(reader);
    const char *end = parse_count(value, out_value);
    /* The kernel would read 010 as eight. */
    if (!end || *end || (value[0] == '0' && value[1]))
        return complain(WRONG_USAGE, "%s uses %.*s=%s, which is no count", reader->option, length,
                        start, value);
    return SUCCEEDED;
}

static outcome sum(struct reader *reader, uint64_t *out_value);

static outcome factor(struct reader *reader, uint64_t *out_value) {
    if (accept(reader, '(')) {
        if (++reader->depth > MAX_DEPTH)
            return complain(WRONG_USAGE, "%s has brackets more than %d deep", reader->option,
                            MAX_DEPTH);
        TRY(sum(reader, out_value));
        reader->depth--;
        return accept(reader, ')') ? SUCCEEDED : malformed(reader);
    }
    const char *end = parse_count(reader->at, out_value);
    if (!end)
        return name(reader, out_value);
    reader->at = end;
    return SUCCEEDED;
}

/* A division with a remainder is refused, since rounding it would leave part of the work undone. */
static outcome apply(const struct reader *reader, uint64_t *value, char symbol, uint64_t right) {
    const uint64_t left = *value;
    const bool failed = symbol == '+'   ? __builtin_add_overflow(left, right, value)
                        : symbol == '-' ? __builtin_sub_overflow(left, right, value)
                        : symbol == '*' ? __builtin_mul_overflow(left, right, value)
                                        : !right || left % right;
    if (failed)
        return complain(FAILED, "%s %s: %llu %c %llu is no count", reader->option, reader->text,
                        (unsigned long long)left, symbol, (unsigned long long)right);
    if (symbol == '/')
        *value = left / right;
    return SUCCEEDED;
}

static outcome chain(struct reader *reader, const char symbols[2],
                     outcome (*operand)(struct reader *, uint64_t *), uint64_t *out_value) {
    TRY(operand(reader, out_value));
    while (accept(reader, symbols[0]) || accept(reader, symbols[1])) {
        const char symbol = reader->at[-1];
        uint64_t right = 0;
        TRY(operand(reader, &right));
        TRY(apply(reader, out_value, symbol, right));
    }
    return SUCCEEDED;
}

static outcome product(struct reader *reader, uint64_t *out_value) {
    return chain(reader, "*/", factor, out_value);
}

static outcome sum(struct reader *reader, uint64_t *out_value) {
    return chain(reader, "+-", product, out_value);
}

static outcome sizes(struct reader reader, uint64_t out_sizes[3], uint64_t *out_count) {
    reader.at = reader.text;
    *out_count = 0;
    do {
        if (*out_count == 3)
            return malformed(&reader);
        TRY(sum(&reader, &out_sizes[(*out_count)++]));
    } while (accept(&reader, ','));
    return *reader.at ? malformed(&reader) : SUCCEEDED;
}

outcome sizes_evaluate(const char *global, const char *local, const kiln_program_desc *options,
                       kiln_grid *out_grid) {
    *out_grid = kiln_grid1(1, 0);
    TRY(sizes((struct reader){"--global", global, .options = options}, out_grid->global,
              &out_grid->dimensions));
    uint64_t count = out_grid->dimensions;
    if (local)
        TRY(sizes((struct reader){"--local", local, .options = options}, out_grid->local, &count));
    if (count != out_grid->dimensions)
        return complain(WRONG_USAGE, "--local and --global need the same number of sizes");
    return SUCCEEDED;
}
