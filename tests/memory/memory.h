/* The pool, the budget and eviction, on the backend of KILN_BACKEND. Each test starts with nothing
 * reserved, eviction on and the device's own budget. */
#ifndef KILN_TESTS_MEMORY_MEMORY_H
#define KILN_TESTS_MEMORY_MEMORY_H

#include "support/work.h"

extern struct work work;

void add_pool_tests(TCase *tests);
void add_eviction_tests(TCase *tests);
void add_model_tests(TCase *tests);
void add_tensor_tests(TCase *tests);

static inline void step_all(kiln_client *client, kiln_buffer *buffer, uint32_t k) {
    ASSERT_OK(kiln_launch(client, work.step, test_grid(kiln_buffer_size(buffer) / 4),
                          KILN_ARGS(buffer, k)));
}

#endif
