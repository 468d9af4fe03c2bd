/* Random kernels in the IR, and a plain executor that says what they must give.
 *
 * A kernel has two bindings: INPUT_BYTES that it only reads, and an output of OUTPUT_BYTES for each
 * work-item followed by COUNTER_BYTES that all share. Its one scalar is an i32. It has no races, so
 * the output does not depend on how the items are scheduled. */
#ifndef KILN_TESTS_CPU_RANDOM_IR_H
#define KILN_TESTS_CPU_RANDOM_IR_H

#include "base/arena.h"

#include <kiln/kit/interpreter.h>

enum { INPUT_BYTES = 1 << 17, OUTPUT_BYTES = 128, COUNTER_BYTES = 64, RANDOM_GROUPS = 3 };

/* For a grid of RANDOM_GROUPS by 1 by 1 groups. */
kiln_ir_kernel random_kernel(struct arena *arena, uint64_t seed, int statements);

/* Runs one item at a time, each up to its next barrier. */
void run_reference(const kiln_ir_kernel *kernel, const kiln_kit_launch *launch);

static inline uint32_t group_items(const kiln_ir_kernel *kernel) {
    return kernel->group_size[0] * kernel->group_size[1] * kernel->group_size[2];
}

#endif
