/* What `kiln run` does with a buffer's value after the launch. */
#ifndef KILN_TOOLS_RESULT_H
#define KILN_TOOLS_RESULT_H

#include "value.h"

void result_print(const struct value *value);
outcome result_save(const struct value *value, const char *path);

/* Prints how `value` differs from `reference`, if it does. The labels say whose each is. A negative
 * tolerance means the type's default. */
bool result_agrees(const struct value *value, const char *label, const struct value *reference,
                   const char *reference_label, double tolerance);

#endif
