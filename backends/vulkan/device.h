/* An open device and the objects made from it. Functions named for a slot of <kiln/plugin.h> are
 * that slot. Only serial slots record, submit or allocate, so those need no lock. */
#ifndef KILN_VULKAN_DEVICE_H
#define KILN_VULKAN_DEVICE_H

#include "adapter.h"

#include <pthread.h>

struct kiln_plugin_page {
    VkBuffer buffer;
    VkDeviceMemory memory; /* none for an imported page */
    VkDeviceAddress address;
    void *host;
    uint64_t bytes;
    uint32_t heap;
    bool needs_flushing; /* a host page that is not coherent */
};

/* Every driver with push descriptors takes this many. */
enum { MAX_DESCRIPTORS = 32 };

/* One move from a launch to the argument block of a native kernel. */
struct argument {
    kiln_plugin_parameter from;
    uint32_t offset;
};

struct kiln_plugin_kernel {
    VkPipeline pipeline;
    VkPipelineLayout layout;
    VkDescriptorSetLayout descriptors; /* with its own `layout`, if buffers are bound that way */
    uint32_t binding_count, scalar_bytes;
    uint32_t block_bytes;  /* of its argument block */
    uint32_t pushed_bytes; /* of that block; the rest goes through a recording's `overflow` */
    void *saved;           /* for export_kernel */
    size_t saved_bytes;
    bool is_native;
    size_t argument_count;
    struct argument arguments[];
};

/* A command buffer. Each ends with a barrier against all later work and the host. */
struct recording {
    struct recording *next;
    VkCommandBuffer commands;
    struct engine *engine;
    kiln_plugin_page *overflow; /* arguments past the push constants, or NULL */
    uint64_t value;             /* it is free once its stream gets here */
};

struct queue {
    VkQueue handle;
    uint32_t stream_count;
};

/* The queues of one role, and the command buffers for them. */
struct engine {
    struct queue queues[MAX_QUEUES];
    VkCommandPool command_pool;
    struct recording *free_recordings;
};

enum { SIGNAL_HISTORY = 256 };

struct kiln_plugin_stream {
    _Atomic uint64_t signals[SIGNAL_HISTORY]; /* the values of its latest batches, as a ring */
    size_t signal_count;
    pthread_mutex_t timeline_lock;
    struct queue *queues[ROLE_COUNT];
    enum role role;     /* where its latest work went */
    uint64_t submitted; /* its latest value */
    VkSemaphore timeline;
    struct recording *oldest, *newest; /* perhaps still running */
    size_t recording_count;
    bool is_shared; /* the user has its queue */
};

struct kiln_plugin_timer {
    struct kiln_plugin_timer *next_free;
    VkQueryPool pool;
    uint32_t index;
};

struct kiln_plugin_device {
    struct device_functions vk;
    VkDevice handle;
    const struct adapter *adapter;
    struct engine engines[ROLE_COUNT];
    const kiln_plugin_stream *latest_stream; /* to be given work, or NULL */
    VkPipelineLayout layout;
    kiln_plugin_kernel *copier;               /* or NULL */
    uint64_t heap_bytes[VK_MAX_MEMORY_HEAPS]; /* allocated by this device */

    struct timer_block *timer_blocks;
    kiln_plugin_timer *free_timers;
    uint64_t last_ticks, clock; /* the latest timestamp read: as given, and without wrapping */

    bool is_coherent; /* its host pages are */
    pthread_mutex_t stale_lock;
    struct stale_range *stale;
    size_t stale_count, stale_capacity;
};

/* An array of commands. */
struct batch {
    const kiln_command *commands;
    size_t count, stride;
};

static inline const kiln_command *batch_at(struct batch batch, size_t index) {
    return kiln_command_at(batch.commands, batch.stride, index);
}

/* memory.c */
KILN_MUST_USE kiln_status vulkan_create_page(kiln_plugin_device *device, enum memory_use use,
                                             uint64_t bytes, kiln_plugin_page **out_page,
                                             kiln_plugin_error *error);
kiln_status vulkan_allocate_page(kiln_plugin_device *device, kiln_page_kind kind, uint64_t bytes,
                                 kiln_plugin_page **out_page, void **out_host,
                                 kiln_plugin_error *error);
kiln_status vulkan_import_page(kiln_plugin_device *device, uint64_t handle, uint64_t bytes,
                               kiln_plugin_page **out_page, kiln_plugin_error *error);
void vulkan_free_page(kiln_plugin_device *device, kiln_plugin_page *page);
kiln_status vulkan_query_memory(kiln_plugin_device *device, uint64_t *out_total,
                                uint64_t *out_available, kiln_plugin_error *error);

/* coherence.c: for host pages that are not coherent. */

/* Before a submit: flushes the host's side of the batch's copies, and notes what they will write.
 */
KILN_MUST_USE VkResult vulkan_flush_batch(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                          struct batch batch, uint64_t value);
/* Lets the host see what finished work wrote, on any stream. Any thread may call it. */
KILN_MUST_USE VkResult vulkan_invalidate_finished(kiln_plugin_device *device);
/* Drops the notes on a page or a stream that is going away. */
void vulkan_forget_ranges(kiln_plugin_device *device, const void *page_or_stream);

/* kernel.c */
KILN_MUST_USE VkResult vulkan_create_layout(kiln_plugin_device *device,
                                            VkDescriptorSetLayout descriptors,
                                            VkPipelineLayout *out_layout);
kiln_status vulkan_load_kernel(kiln_plugin_device *device, const kiln_plugin_code *code,
                               kiln_plugin_kernel **out_kernel, kiln_plugin_kernel_info *out_info,
                               kiln_plugin_error *error);
kiln_status vulkan_load_native_kernel(kiln_plugin_device *device, const kiln_plugin_code *code,
                                      kiln_plugin_kernel **out_kernel,
                                      kiln_plugin_kernel_info *out_info, kiln_plugin_error *error);
kiln_status vulkan_export_kernel(kiln_plugin_device *device, kiln_plugin_kernel *kernel,
                                 const kiln_plugin_sink *sink, kiln_plugin_error *error);
void vulkan_unload_kernel(kiln_plugin_device *device, kiln_plugin_kernel *kernel);

/* copier.c */
KILN_MUST_USE kiln_status vulkan_load_copier(kiln_plugin_device *device, kiln_plugin_error *error);
/* The groups of `copier` to launch for the front of a copy, and the bytes that they move. 0 if it
 * does not suit. */
uint32_t vulkan_copier_groups(const kiln_plugin_device *device, const kiln_command *copy,
                              uint64_t *out_bytes);

/* record.c */
enum {
    RECORD_BARRIER_FIRST = 1U << 0, /* work that is not a recording may come before it */
    RECORD_REUSABLE = 1U << 1,
    RECORD_FOR_TRANSFER = 1U << 2,
};
/* Records commands other than GRAPH, and leaves out each WAIT. */
KILN_MUST_USE kiln_status vulkan_record(kiln_plugin_device *device, struct batch batch,
                                        uint32_t flags, struct recording **out_recording,
                                        kiln_plugin_error *error);
/* Keeps a recording that nothing runs any more, for the next one. */
void vulkan_recycle(struct recording *recording);
void vulkan_cleanup_memory(kiln_plugin_device *device);

/* stream.c */
kiln_status vulkan_create_stream(kiln_plugin_device *device, kiln_plugin_stream **out_stream,
                                 kiln_plugin_error *error);
void vulkan_destroy_stream(kiln_plugin_device *device, kiln_plugin_stream *stream);
kiln_status vulkan_submit(kiln_plugin_device *device, kiln_plugin_stream *stream,
                          const kiln_command *commands, size_t count, size_t stride, uint64_t value,
                          kiln_plugin_error *error);
kiln_status vulkan_poll(kiln_plugin_device *device, kiln_plugin_stream *stream, uint64_t *out_value,
                        kiln_plugin_error *error);
kiln_status vulkan_wait(kiln_plugin_device *device, kiln_plugin_stream *stream, uint64_t value,
                        uint64_t timeout_ns, kiln_plugin_error *error);
/* Gives the stream's compute queue to the user, after all of the stream's work so far. */
KILN_MUST_USE kiln_status vulkan_share_queue(kiln_plugin_device *device, kiln_plugin_stream *stream,
                                             uint64_t *out_queue, kiln_plugin_error *error);
/* Recycles a recording once the stream reaches `value`, which is no less than any given before. */
void vulkan_retire(kiln_plugin_stream *stream, struct recording *recording, uint64_t value);

/* graph.c */
kiln_status vulkan_create_graph(kiln_plugin_device *device, const kiln_command *commands,
                                size_t count, size_t stride, kiln_plugin_graph **out_graph,
                                kiln_plugin_error *error);
kiln_status vulkan_update_graph(kiln_plugin_device *device, kiln_plugin_graph *graph, size_t index,
                                const kiln_command *command, kiln_plugin_error *error);
void vulkan_destroy_graph(kiln_plugin_device *device, kiln_plugin_graph *graph);
/* Gives the graph's commands as they are now, for the batch that ends at `value`. */
KILN_MUST_USE kiln_status vulkan_prepare_graph(kiln_plugin_device *device, kiln_plugin_graph *graph,
                                               kiln_plugin_stream *stream, uint64_t value,
                                               VkCommandBuffer *out_commands,
                                               kiln_plugin_error *error);

/* timer.c */
kiln_status vulkan_create_timer(kiln_plugin_device *device, kiln_plugin_timer **out_timer,
                                kiln_plugin_error *error);
kiln_status vulkan_read_timer(kiln_plugin_device *device, kiln_plugin_timer *timer,
                              uint64_t *out_ns, kiln_plugin_error *error);
void vulkan_destroy_timer(kiln_plugin_device *device, kiln_plugin_timer *timer);
void vulkan_free_timers(kiln_plugin_device *device);

#endif
