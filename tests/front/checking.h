/* What the tests of the front end share. They need no device. */
#ifndef KILN_TESTS_FRONT_CHECKING_H
#define KILN_TESTS_FRONT_CHECKING_H

#include "base/util.h"
#include "compiler/front/ast.h"
#include "support/test.h"

enum { ALL_FEATURES = KILN_FEATURE_F64 | KILN_FEATURE_ATOMIC64 | KILN_FEATURE_SUBGROUPS };

/* Fail the test unless the program is accepted. */
struct unit *accept_desc(const kiln_program_desc *desc, uint32_t features);
struct unit *accept_source(const char *source, const char *options);
/* Fails the test unless the program is refused with that text in the message. */
void reject_source(const char *source, const char *options, kiln_status status, const char *text);

/* The expression of the last statement of the first kernel. */
const struct expression *last_expression(const struct unit *unit);

#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg((text) && strstr(text, part), "no \"%s\" in \"%.1000s\"", part,                  \
                  (text) ? (text) : "(null)")

void add_constants(Suite *suite);
void add_diagnostics(Suite *suite);
void add_files(Suite *suite);
void add_kernels(Suite *suite);
void add_limits(Suite *suite);
void add_macros(Suite *suite);
void add_typing(Suite *suite);

#endif
