/* A launch, from the user's call to its commands. */
#ifndef KILN_EXEC_LAUNCH_H
#define KILN_EXEC_LAUNCH_H

#include "exec/program.h"

struct launch {
    kiln_kernel *kernel;
    const kiln_arg *args;
    uint64_t dimensions, global[3], offset[3];
    uint64_t groups[3];
    uint64_t first_group[3]; /* of the part that is being appended */
    struct variant *variant; /* held; NULL for an empty grid */
    kiln_buffer *print_buffer;
    struct variant_key key;
    uint64_t numbers[MAX_PARAMETERS]; /* the bits of scalar arguments, as their parameters' types */
};

/* ---- arguments.c ---- */

/* Checks the arguments against the kernel's signature. Sets `numbers`, and their part of `key`. */
KILN_MUST_USE kiln_status launch_take_arguments(struct launch *launch, const kiln_arg *args,
                                                size_t count);

/* ---- grid.c ---- */

/* Checks the grid and settles the group size. Sets `groups`, and their part of `key`. */
KILN_MUST_USE kiln_status launch_take_grid(struct launch *launch, const kiln_grid *grid,
                                           const uint64_t offset[3]);

/* Whether the device can run the grid as one command. */
bool launch_is_whole(const struct launch *launch);

/* ---- launch.c ---- */

/* Checks everything, and gets the variant. `args` must outlive the launch. */
KILN_MUST_USE kiln_status launch_prepare(struct launch *launch, kiln_client *client,
                                         kiln_kernel *kernel, const kiln_grid *grid,
                                         const kiln_arg *args, size_t count,
                                         const kiln_launch_options *options);

/* Writes at most MAX_BINDINGS accesses, and gives their number. */
size_t launch_list_accesses(const struct launch *launch, struct access *out_accesses,
                            bool *out_needs_fault_pages);

static inline size_t launch_payload_bytes(const struct launch *launch) {
    const struct kernel_layout *layout = &launch->variant->layout;
    return layout->bindings.count * sizeof(kiln_plugin_place) + layout->numbers.scalar_bytes;
}

/* Fills in a launch command and its payload. The caller holds the state lock, and the buffers are
 * on the device. */
void launch_encode(const struct launch *launch, const struct stream *stream, uint32_t fault_tag,
                   kiln_command *command, void *payload);

/* Appends the launch. With `indirect`, the device reads the group counts from there. */
KILN_MUST_USE kiln_status launch_run(struct launch *launch, kiln_client *client,
                                     const kiln_buffer *indirect);

/* ---- indirect.c ---- */

KILN_MUST_USE kiln_status launch_indirect(kiln_client *client, kiln_kernel *kernel, kiln_grid grid,
                                          const kiln_arg *args, size_t count,
                                          const kiln_launch_options *options);

#endif
