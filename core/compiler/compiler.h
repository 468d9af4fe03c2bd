/* The compiler, as the rest of the core sees it.
 *
 *   source -> preprocess -> parse and check     once a program:  a `struct unit`
 *   specialise -> lower -> passes -> verify     once a variant:  a `struct lowered`
 *
 * A launch needs only the `struct kernel_layout` of the latter, which the cache can hold.
 * Both results are immutable, so any number of threads may use them. Failures set the thread's
 * error message. */
#ifndef KILN_COMPILER_COMPILER_H
#define KILN_COMPILER_COMPILER_H

#include "base/arena.h"
#include "base/hash.h"
#include "compiler/layout/layout.h"

#include <kiln/ir.h>
#include <kiln/program.h>
#include <stdio.h>

/* ---- Programs ---- */

struct unit;

struct signature {
    const char *name;
    const kiln_parameter_info *parameters;
    uint32_t parameter_count;
    uint32_t required_group_size[3]; /* or zeros */
    uint32_t local_bytes;            /* its own __local variables, and those of kernels it calls */
    bool sees_groups;    /* has a barrier, local memory, a subgroup operation or a group query */
    const char *refusal; /* a diagnostic, if it uses what Kiln or the device lacks; else NULL */
};

/* Depends on the target's features alone. The unit keeps no pointer into `desc`. */
KILN_MUST_USE kiln_status unit_create(const kiln_program_desc *desc, uint32_t features,
                                      struct unit **out_unit);
void unit_destroy(struct unit *unit);
size_t unit_kernel_count(const struct unit *unit);
const struct signature *unit_kernel(const struct unit *unit, size_t index);
const char *unit_warnings(const struct unit *unit);
/* The paths of the included files, each once. */
const char *const *unit_files(const struct unit *unit, size_t *out_count);
/* Covers the source, its includes and the options. */
struct digest unit_digest(const struct unit *unit);

/* ---- Variants ---- */

/* What a launch promises or needs. With no flag, the launch is the user's whole grid, with no
 * offset, in whole groups, with fewer than 2^31 items on each axis. */
enum {
    /* Items at or past SLOT_GLOBAL_SIZE do nothing. Never for a kernel that sees groups. */
    VARIANT_TAIL = 1U << 0,
    /* The grid may be huge, offset or split: ids come from SLOT_GLOBAL_OFFSET and SLOT_FIRST_GROUP,
     * and sizes from SLOT_GLOBAL_SIZE. */
    VARIANT_WIDE_GRID = 1U << 1,
    VARIANT_DISTINCT = 1U << 2, /* no two buffer arguments overlap */
    VARIANT_ALIGNED =
        1U << 3, /* each starts at a multiple of 16, not only of its type's alignment */
    VARIANT_SMALL_BUFFERS = 1U << 4, /* each is below 2^31 bytes */
    /* The launch is one command, and passes the proof in the variant's layout. */
    VARIANT_PROVEN = 1U << 5,
};

/* Has no padding, so it can be compared and hashed as bytes. */
struct variant_key {
    uint32_t group_size[3];
    uint32_t checks; /* kiln_checks, never DEFAULT */
    uint32_t flags;
    uint32_t local_bytes[MAX_PARAMETERS]; /* of each __local argument, by parameter; else 0 */
};

struct lowered {
    kiln_ir_kernel ir; /* verified */
    struct kernel_layout layout;
    struct arena arena; /* holds both */
};

/* For a kernel with no refusal. Fails when it passes a limit of the target or of inlining. The
 * result keeps no pointer into the unit. */
KILN_MUST_USE kiln_status lowered_create(const struct unit *unit, size_t kernel,
                                         const struct variant_key *key, const kiln_target *target,
                                         struct lowered **out_lowered);
void lowered_destroy(struct lowered *lowered);

/* The IR as text. */
void ir_dump(const kiln_ir_kernel *kernel, FILE *out);

#endif
