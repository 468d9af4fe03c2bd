/* kiln-oversize [DATA_MIB [BUDGET_MIB]]: subtracts the mean from a data set that is larger than the
 * memory budget. A budget of 0 sets none, which leaves whatever the device has free.
 *
 * No line here moves data to make room. The set only has to come in buffers that fit one by one. */
#include "../example.h"
#include "oversize_cl.h"

enum { MIB = 1 << 20, CHUNKS = 64, SUMS = 16384 };

static const char usage[] =
    "usage: kiln-oversize [DATA_MIB, from 1 to 262144 [BUDGET_MIB, or 0 for none]]";

static int32_t mean_of(kiln_client *gpu, kiln_buffer *const *chunks, size_t readings) {
    static int64_t host_sums[SUMS];
    kiln_kernel *add_up = load_kernel(gpu, oversize_cl(), "add_up");
    kiln_buffer *sums;
    check(kiln_buffer_create(gpu, host_sums, sizeof host_sums, &sums));
    for (int i = 0; i < CHUNKS; i++)
        check(kiln_launch(gpu, add_up, kiln_grid1(SUMS, 0), KILN_ARGS(sums, chunks[i], readings)));
    check(kiln_read(gpu, sums, 0, host_sums, sizeof host_sums));
    kiln_buffer_release(sums);
    kiln_kernel_release(add_up);
    uint64_t sum = 0;
    for (int i = 0; i < SUMS; i++)
        sum += host_sums[i];
    return sum / (CHUNKS * readings);
}

static void verify(kiln_client *gpu, kiln_buffer *const *chunks, size_t readings, int32_t mean) {
    int32_t *centred = allocate(readings * sizeof *centred);
    uint64_t sum = 0;
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        check(kiln_read(gpu, chunks[chunk], 0, centred, readings * sizeof *centred));
        for (size_t i = 0; i < readings; i++) {
            const int32_t reading = (chunk * readings + i) * 0x9e3779b97f4a7c15U >> 44;
            require(centred[i] == reading - mean, "a reading is wrong");
            sum += reading;
        }
    }
    require(sum / (CHUNKS * readings) == (uint64_t)mean, "the mean is wrong");
    free(centred);
}

int main(int count, char **arguments) {
    const size_t data_mib = number_argument(count, arguments, 1, 512, 1, 262144, usage);
    const size_t budget_mib = number_argument(count, arguments, 2, 128, 0, UINT32_MAX, usage);
    const size_t readings = data_mib * MIB / CHUNKS / sizeof(int32_t); /* in each chunk */

    kiln_client *gpu;
    check(kiln_client_open(NULL, &gpu));
    if (budget_mib)
        check(kiln_memory_set_budget(gpu, budget_mib * MIB));
    kiln_kernel *measure = load_kernel(gpu, oversize_cl(), "measure");
    kiln_kernel *centre = load_kernel(gpu, oversize_cl(), "centre");

    kiln_buffer *chunks[CHUNKS];
    for (int i = 0; i < CHUNKS; i++) {
        check(kiln_buffer_empty(gpu, readings * sizeof(int32_t), &chunks[i]));
        check(
            kiln_launch(gpu, measure, kiln_grid1(readings, 0), KILN_ARGS(chunks[i], i * readings)));
    }
    const int32_t mean = mean_of(gpu, chunks, readings);
    for (int i = 0; i < CHUNKS; i++)
        check(kiln_launch(gpu, centre, kiln_grid1(readings, 0), KILN_ARGS(chunks[i], mean)));
    verify(gpu, chunks, readings, mean);

    kiln_memory_stats stats;
    check(kiln_memory_usage(gpu, &stats));
    printf("%zu MiB centred on %d; at most %.0f MiB on the device, %.0f MiB moved out, %.0f MiB "
           "back\n",
           data_mib, mean, (double)stats.peak_bytes_reserved / MIB,
           (double)stats.bytes_moved_out / MIB, (double)stats.bytes_moved_in / MIB);
    require(!budget_mib || stats.peak_bytes_reserved <= budget_mib * MIB,
            "that is over the budget");

    for (int i = 0; i < CHUNKS; i++)
        kiln_buffer_release(chunks[i]);
    kiln_kernel_release(measure);
    kiln_kernel_release(centre);
    kiln_client_release(gpu);
    return 0;
}
