/* The optimiser, which also turns checked accesses (ir_check) into ordinary code.
 *
 * Its input may be naive: a variable or a private object for each of the source's variables, a
 * BLOCK for each inlined call, pointers as PTR values or as a POINTER plus one byte offset. What
 * helps it: true alignments, and KILN_IR_OBJECT_DISTINCT. */
#ifndef KILN_COMPILER_PASSES_PASSES_H
#define KILN_COMPILER_PASSES_PASSES_H

#include "compiler/ir/builder.h"
#include "compiler/ir/proof.h"

struct passes_options {
    /* Each axis has fewer than 2^31 items, counted in whole groups. */
    bool small_grid;
    /* Every global object is below 2^31 bytes, so 32-bit arithmetic finds any address in it. */
    bool small_buffers;
    /* Emits the code that reports a fault, or is NULL if faults pass in silence. A work-item runs
     * that code at most once, for its first fault, at some time before it ends. `site` is the i32
     * given to ir_check; `offset` (signed, from the object's start) and `bound` are i64 bytes. The
     * builder is a new one with the same objects: no older value is valid in it. */
    void (*emit_fault)(void *context, struct ir_builder *builder, ir_value site, ir_value offset,
                       ir_value bound);
    void *context;
    /* If not NULL, checks go wherever the launch's numbers can settle them, and this receives what
     * the host must then find true of each launch. Its steps are in the builder's arena. */
    struct proof *proof;
};

/* Optimises the builder's code and finishes it into `kernel`, as ir_finish does, in the builder's
 * arena. The caller has set `kernel->group_size`, and runs ir_verify afterwards.
 *
 * Bindings: unused objects are dropped. The result gives, for each object of `kernel`, the number
 * that ir_object gave it.
 * Slots: unused ARGUMENTs are dropped, and the rest keep their `immediate`. So the caller may
 * number them freely, and lay out the scalars afterwards by rewriting those that remain. */
const uint32_t *passes_run(struct ir_builder *builder, const struct passes_options *options,
                           kiln_ir_kernel *kernel);

#endif
