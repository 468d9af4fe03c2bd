/* Running kernels. */
#ifndef KILN_LAUNCH_H
#define KILN_LAUNCH_H

#include <kiln/args.h>
#include <kiln/program.h>

KILN_BEGIN_DECLS

/* Counts work-items, and exactly that many run. A local size must divide the global one. With local
 * 0 Kiln takes the kernel's reqd_work_group_size, or chooses. Never changes size. */
typedef struct kiln_grid {
    uint64_t global[3];
    uint64_t local[3];
    uint64_t dimensions;
} kiln_grid;

static inline kiln_grid kiln_grid1(uint64_t n, uint64_t local) {
    const kiln_grid grid = {{n, 1, 1}, {local, 0, 0}, 1};
    return grid;
}
static inline kiln_grid kiln_grid2(uint64_t nx, uint64_t ny, uint64_t lx, uint64_t ly) {
    const kiln_grid grid = {{nx, ny, 1}, {lx, ly, 0}, 2};
    return grid;
}
static inline kiln_grid kiln_grid3(uint64_t nx, uint64_t ny, uint64_t nz, uint64_t lx, uint64_t ly,
                                   uint64_t lz) {
    const kiln_grid grid = {{nx, ny, nz}, {lx, ly, lz}, 3};
    return grid;
}

/* Asynchronous. The arguments are checked against the kernel's signature, and copied. A kernel that
 * calls printf is waited for, and its text goes to standard output. */
KILN_CALL kiln_launch(kiln_client *client, kiln_kernel *kernel, kiln_grid grid,
                      const kiln_arg *args, size_t count);

/* Zero is the default for each field, and NULL for all. May grow at its end. */
typedef struct kiln_launch_options {
    uint64_t checks; /* kiln_checks */
    uint64_t global_offset[3];
    /* Three uint32_t group counts, read in stream order at this multiple of 4. The grid then gives
     * only the dimensions and the local size, which cannot be left to Kiln; counts past its
     * dimensions are ignored. Where the device cannot read them itself, the call waits for them. */
    kiln_buffer *indirect;
    uint64_t indirect_offset;
} kiln_launch_options;
KILN_ASSERT_NO_TAIL_PADDING(kiln_launch_options, indirect_offset);

KILN_CALL kiln_launch_sized(kiln_client *client, kiln_kernel *kernel, kiln_grid grid,
                            const kiln_arg *args, size_t count, const kiln_launch_options *options,
                            size_t size);
KILN_MUST_USE static inline kiln_status kiln_launch_with(kiln_client *client, kiln_kernel *kernel,
                                                         kiln_grid grid, const kiln_arg *args,
                                                         size_t count,
                                                         const kiln_launch_options *options) {
    return kiln_launch_sized(client, kernel, grid, args, count, options, sizeof *options);
}

KILN_END_DECLS

#endif
