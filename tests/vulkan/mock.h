/* A Vulkan loader that passes calls on to the real one, and shows its software device as the one
 * that KILN_TEST_VULKAN names. All have three compute queues and a transfer queue, 8 GiB of local
 * memory that the host cannot see, 256 MiB that it can, and host memory with and without a cache.
 *
 *   discrete       nothing else
 *   non-coherent   its cached memory is not coherent: host and device each see their own copy
 *   old            it lacks bufferDeviceAddress
 *   no-push        it lacks vkCmdPushDescriptorSetKHR */
#ifndef KILN_TESTS_VULKAN_MOCK_H
#define KILN_TESTS_VULKAN_MOCK_H

#include <stdbool.h>
#include <stdint.h>

/* The first of each pair is the wrong choice. */
enum { TYPE_WINDOW, TYPE_LOCAL, TYPE_UNCACHED, TYPE_CACHED, TYPE_COUNT };

enum { COMPUTE_QUEUES = 3, TRANSFER_QUEUE = COMPUTE_QUEUES };

struct mock {
    _Atomic uint64_t live_bytes[TYPE_COUNT];
    _Atomic uint64_t allocations, command_buffers, barriers, semaphore_waits;
    _Atomic uint32_t queues_used;  /* a bit for each */
    _Atomic int32_t submit_result; /* of the next submit alone */
    _Atomic bool is_lost, rejects_pipelines;
};

extern __attribute__((visibility("default"))) struct mock mock;

#endif
