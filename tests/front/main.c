/* The front end's suite. */
#include "checking.h"

struct unit *accept_desc(const kiln_program_desc *desc, uint32_t features) {
    struct unit *unit = NULL;
    if (unit_create(desc, features, &unit) != KILN_OK)
        ck_abort_msg("%.1500s", kiln_last_error());
    return unit;
}

struct unit *accept_source(const char *source, const char *options) {
    return accept_desc(&(kiln_program_desc){.source = source, .options = options}, ALL_FEATURES);
}

void reject_source(const char *source, const char *options, kiln_status status, const char *text) {
    const kiln_program_desc desc = {.source = source, .options = options};
    struct unit *unit = NULL;
    const kiln_status given = unit_create(&desc, ALL_FEATURES, &unit);
    ck_assert_msg(given == status && !unit && strstr(kiln_last_error(), text),
                  "%.300s: expected \"%s\", got %s: %.1000s", source, text, kiln_status_name(given),
                  given == KILN_OK ? "" : kiln_last_error());
}

const struct expression *last_expression(const struct unit *unit) {
    const struct statement *statement = unit_kernel_function(unit, 0)->body;
    while (statement->next)
        statement = statement->next;
    return statement->expression;
}

int main(void) {
    Suite *suite = suite_create("front");
    add_macros(suite);
    add_files(suite);
    add_constants(suite);
    add_typing(suite);
    add_diagnostics(suite);
    add_kernels(suite);
    add_limits(suite);
    return test_run(suite);
}
