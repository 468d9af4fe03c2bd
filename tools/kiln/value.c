/* Makes a parameter's value from its text, and prints, saves and compares it. */
#include "value.h"

#include "scalar.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

size_t value_bytes(const struct value *value) { return value->count * value->parameter->bytes; }

void value_finish(struct value *value) { free(value->data); }

static size_t scalar_count(const struct value *value) { return value->count * value->lanes; }

/* Steps over the padding of three-lane vectors. */
static char *scalar_at(const struct value *value, size_t index) {
    return value->data + index / value->lanes * value->parameter->bytes +
           index % value->lanes * kiln_type_size(value->type);
}

static bool is_struct(const kiln_parameter_info *parameter) {
    return parameter->type == KILN_TYPE_OTHER && strcmp(parameter->type_name, "void") != 0;
}

/* Makes the value `count` elements of zeros. */
static void make_zeros(struct value *value, size_t count) {
    value->count = count;
    value->data = allocate(count, value->parameter->bytes);
    value->shape = (struct npy_shape){value->lanes == 1 ? 1 : 2, {count, value->lanes}};
}

static outcome bad_number(const struct value *value, const char *text, size_t length) {
    char name[32];
    npy_name_type(value->type, name, sizeof name);
    return complain(WRONG_USAGE, "%s has the type %s, and \"%.*s\" is not %s that %s can hold",
                    value->parameter->name, value->parameter->type_name,
                    (int)(length < 100 ? length : 100), text,
                    scalar_is_float(value->type) ? "a number" : "an integer", name);
}

/* One number, for every lane. */
static outcome parse_number(struct value *value, const char *text) {
    make_zeros(value, 1);
    for (size_t lane = 0; lane < value->lanes; lane++) {
        const char *end =
            scalar_parse(value->type, text + strspn(text, SPACES), scalar_at(value, lane));
        if (!end || end[strspn(end, SPACES)])
            return bad_number(value, text, strlen(text));
    }
    return SUCCEEDED;
}

/* Numbers between commas or spaces. Lists within the list are flattened. */
static outcome parse_list(struct value *value, const char *text) {
    const kiln_parameter_info *parameter = value->parameter;
    make_zeros(value, strlen(text) / 2 / value->lanes + 1);
    size_t count = 0, depth = 0;
    const char *at = text;
    do {
        if (*at == '[') {
            depth++;
            at += 1 + strspn(at + 1, SPACES);
            continue;
        }
        const size_t length = *at == ']' ? 1 : strcspn(at, ",]" SPACES);
        if (*at == ']')
            depth--;
        else if (scalar_parse(value->type, at, scalar_at(value, count++)) != at + length)
            return bad_number(value, at, length);
        at += length + strspn(at + length, SPACES);
        if (*at == ',' && depth > 0)
            at += 1 + strspn(at + 1, SPACES);
    } while (*at && depth > 0);
    if (*at || depth > 0)
        return complain(WRONG_USAGE, "the brackets of %s do not match; write '%s=[1,2,3]'",
                        parameter->name, parameter->name);
    if (count % value->lanes != 0)
        return complain(WRONG_USAGE, "%s has %zu numbers, and each %s takes %zu", parameter->name,
                        count, parameter->type_name, value->lanes);
    value->shape.sizes[0] = value->count = count / value->lanes;
    return SUCCEEDED;
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

enum pattern { ZEROS, IOTA, RANDOM, LOCAL, NO_PATTERN };
static const char *const pattern_prefixes[] = {"zeros:", "iota:", "random:", "local:"};

static enum pattern find_pattern(const char *text) {
    enum pattern pattern = ZEROS;
    while (pattern < NO_PATTERN &&
           strncmp(text, pattern_prefixes[pattern], strlen(pattern_prefixes[pattern])) != 0)
        pattern++;
    return pattern;
}

static outcome generate(struct value *value, enum pattern pattern, const char *text, uint64_t seed,
                        uint64_t max_bytes) {
    const kiln_parameter_info *parameter = value->parameter;
    uint64_t count = 0;
    const char *end = parse_count(text + strlen(pattern_prefixes[pattern]), &count);
    if (!end || *end)
        return complain(WRONG_USAGE, "%s=%s needs a count of elements, as in %s1024",
                        parameter->name, text, pattern_prefixes[pattern]);
    if (count > max_bytes / parameter->bytes)
        return complain(FAILED, "%s=%s is too large: a buffer here has at most %" PRIu64 " bytes",
                        parameter->name, text, max_bytes);
    if (pattern == LOCAL) {
        value->count = count;
        return SUCCEEDED;
    }
    make_zeros(value, count);
    seed = next_random(&seed); /* so that neighbouring seeds give unrelated series */
    for (size_t i = 0; pattern != ZEROS && i < scalar_count(value); i++)
        if (pattern == IOTA)
            scalar_store_count(value->type, i, scalar_at(value, i));
        else
            scalar_store_random(value->type, next_random(&seed), scalar_at(value, i));
    return SUCCEEDED;
}

static outcome check_array_type(const struct value *value, const struct npy_array *array,
                                const char *path) {
    const kiln_parameter_info *parameter = value->parameter;
    const bool is_void = parameter->type == KILN_TYPE_OTHER && !is_struct(parameter);
    if (array->type == value->type || (is_void && array->data))
        return SUCCEEDED;
    if (!is_struct(parameter)) {
        char name[32];
        npy_name_type(value->type, name, sizeof name);
        return complain(FAILED, "%s holds %s, but %s takes %s (%s); convert it with astype('%s')",
                        path, array->type_name, parameter->name, name, parameter->type_name, name);
    }
    if (!array->is_record)
        return complain(FAILED, "%s holds %s, but %s takes %s; give records, or their uint8 bytes",
                        path, array->type_name, parameter->name, parameter->type_name);
    if (array->item_count > 0 && array->item_bytes != parameter->bytes)
        return complain(FAILED, "%s has records of %zu bytes, but %s has %u, padding included",
                        path, array->item_bytes, parameter->type_name, parameter->bytes);
    return SUCCEEDED;
}

static outcome take_array(struct value *value, const struct npy_array *array, const char *path) {
    TRY(check_array_type(value, array, path));
    const struct npy_shape *shape = &array->shape;
    const size_t size = kiln_type_size(value->type);
    /* Rows of four for a three-lane vector are the device's own layout, padding and all. */
    if (value->parameter->lanes == 3 && shape->rank > 1 && shape->sizes[shape->rank - 1] == 4)
        value->lanes = 4;
    const size_t scalars = array->item_count * array->item_bytes / size;
    if (scalars % value->lanes != 0)
        return complain(FAILED, "%s has %zu numbers, and each %s of %s takes %zu", path, scalars,
                        value->parameter->type_name, value->parameter->name, value->lanes);
    make_zeros(value, scalars / value->lanes);
    if (array->type == value->type)
        value->shape = *shape;
    for (size_t first = 0; first < scalars; first += value->lanes)
        memcpy(scalar_at(value, first), array->data + first * size, value->lanes * size);
    return SUCCEEDED;
}

static outcome load_file(struct value *value, const char *path) {
    struct npy_array array;
    outcome result = npy_read(path, &array);
    if (result == SUCCEEDED)
        result = take_array(value, &array, path);
    free(array.data);
    return result;
}

static outcome wrong_form(const kiln_parameter_info *parameter, const char *text) {
    const bool is_buffer = parameter->kind == KILN_PARAMETER_BUFFER;
    const char *role = is_buffer ? "a buffer of" : "one";
    const char *forms = is_buffer ? "FILE.npy, [1,2,3], zeros:N, iota:N or random:N" : "a number";
    if (parameter->kind == KILN_PARAMETER_LOCAL) {
        role = "a __local pointer to";
        forms = "local:N";
    } else if (is_struct(parameter)) {
        forms = is_buffer ? "FILE.npy or zeros:N" : "FILE.npy or zeros:1";
    }
    return complain(WRONG_USAGE, "%s is %s %s, so \"%.100s\" will not do; give %s", parameter->name,
                    role, parameter->type_name, text, forms);
}

static outcome parse_form(struct value *value, const char *text, uint64_t seed,
                          uint64_t max_bytes) {
    const kiln_parameter_info *parameter = value->parameter;
    const enum pattern pattern = find_pattern(text);
    const char *extension = strrchr(text, '.');
    const char *start = text + strspn(text, SPACES);
    if ((parameter->kind == KILN_PARAMETER_LOCAL) != (pattern == LOCAL))
        return wrong_form(parameter, text);
    if (pattern == LOCAL)
        return generate(value, pattern, text, seed, max_bytes);
    if (strchr(text, '/') || (extension && strncasecmp(extension, ".np", 3) == 0))
        return load_file(value, text);
    if (is_struct(parameter) && pattern != ZEROS)
        return wrong_form(parameter, text);
    if (pattern != NO_PATTERN)
        return generate(value, pattern, text, seed, max_bytes);
    if (*start == '[')
        return parse_list(value, start);
    return parameter->kind == KILN_PARAMETER_VALUE ? parse_number(value, text)
                                                   : wrong_form(parameter, text);
}

outcome value_parse(struct value *value, const kiln_parameter_info *parameter, const char *text,
                    uint64_t seed, uint64_t max_bytes) {
    const bool is_bytes = parameter->type == KILN_TYPE_OTHER;
    *value = (struct value){.parameter = parameter,
                            .type = is_bytes ? KILN_TYPE_U8 : parameter->type,
                            .lanes = is_bytes ? parameter->bytes : parameter->lanes};
    TRY(parse_form(value, text, seed, max_bytes));
    if (parameter->kind == KILN_PARAMETER_VALUE && value->count != 1)
        return complain(WRONG_USAGE, "%s is one %s, but \"%.100s\" gives %zu", parameter->name,
                        parameter->type_name, text, value->count);
    return SUCCEEDED;
}

void value_print(const struct value *value) {
    char text[SCALAR_TEXT_BYTES];
    for (size_t i = 0; i < scalar_count(value); i++)
        printf("%s%s", i ? " " : "", scalar_format(value->type, scalar_at(value, i), text));
    putchar('\n');
}

outcome value_save(const struct value *value, const char *path) {
    const size_t row_bytes = value->lanes * kiln_type_size(value->type);
    char *packed = allocate(value->count, row_bytes);
    for (size_t i = 0; i < value->count; i++)
        memcpy(packed + i * row_bytes, scalar_at(value, i * value->lanes), row_bytes);
    const outcome result =
        npy_write(path, value->type, &value->shape, packed, value->count * row_bytes);
    free(packed);
    return result;
}

static bool scalars_agree(kiln_type type, const void *left, const void *right, double tolerance) {
    if (!scalar_is_float(type))
        return memcmp(left, right, kiln_type_size(type)) == 0;
    const double a = scalar_load_float(type, left), b = scalar_load_float(type, right);
    if (!isfinite(a) || !isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= tolerance * fmax(1, fmax(fabs(a), fabs(b)));
}

bool value_agrees(const struct value *value, const char *label, const struct value *reference,
                  const char *reference_label, double tolerance) {
    enum { EXAMPLES = 5 };
    const char *name = value->parameter->name;
    const kiln_type type = value->type;
    if (type != reference->type || scalar_count(value) != scalar_count(reference)) {
        printf("%s: %s is %s, but %s on %s\n", label, name, value->parameter->type_name,
               reference->parameter->type_name, reference_label);
        return false;
    }
    if (tolerance < 0)
        tolerance = type == KILN_TYPE_F16 ? 2e-3 : type == KILN_TYPE_F32 ? 1e-5 : 1e-12;
    size_t differences = 0;
    for (size_t i = 0; i < scalar_count(value); i++) {
        const char *found = scalar_at(value, i), *expected = scalar_at(reference, i);
        if (scalars_agree(type, found, expected, tolerance) || ++differences > EXAMPLES)
            continue;
        char text[2][SCALAR_TEXT_BYTES];
        printf("%s: %s[%zu]", label, name, i / value->lanes);
        if (value->lanes > 1)
            printf("[%zu]", i % value->lanes);
        printf(" is %s, but %s on %s\n", scalar_format(type, found, text[0]),
               scalar_format(type, expected, text[1]), reference_label);
    }
    if (differences > 0)
        printf("%s: %s differs in %zu of %zu numbers\n", label, name, differences,
               scalar_count(value));
    return differences == 0;
}
