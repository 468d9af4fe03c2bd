/* Streams and timelines for a device whose work is a blocking call on the host.
 *
 * One thread runs the commands of all streams, in the order of their submits. So barriers and
 * KILN_COMMAND_WAIT hold by themselves. Each function keeps the contract of the slot that it is
 * named after. */
#ifndef KILN_KIT_QUEUE_H
#define KILN_KIT_QUEUE_H

#include <kiln/plugin.h>

KILN_BEGIN_DECLS

typedef struct kiln_kit_queue kiln_kit_queue;

/* As the kernel's kiln_plugin_code gave them. */
typedef struct kiln_kit_launch_size {
    uint32_t binding_count, scalar_bytes;
} kiln_kit_launch_size;

typedef struct kiln_kit_queue_desc {
    kiln_plugin_device *device; /* passed to `run` */
    /* Carries out one command, on the queue's thread. The first failure of a batch reaches `poll`,
     * and the other commands still run. */
    kiln_status (*run)(kiln_plugin_device *device, const kiln_command *command,
                       kiln_plugin_error *error);
    /* Says how much of a launch of this kernel must be copied. */
    kiln_kit_launch_size (*measure)(const kiln_plugin_kernel *kernel);
} kiln_kit_queue_desc;

KILN_MUST_USE kiln_status kiln_kit_queue_create(const kiln_kit_queue_desc *desc,
                                                kiln_kit_queue **out_queue,
                                                kiln_plugin_error *error);
/* Takes NULL. The queue's streams are already destroyed. */
void kiln_kit_queue_destroy(kiln_kit_queue *queue);

/* The kit defines these streams, so the slots that follow fit the plugin's table as they are. */
KILN_MUST_USE kiln_status kiln_kit_queue_create_stream(kiln_kit_queue *queue,
                                                       kiln_plugin_stream **out_stream,
                                                       kiln_plugin_error *error);
void kiln_kit_queue_destroy_stream(kiln_plugin_device *device, kiln_plugin_stream *stream);
KILN_MUST_USE kiln_status kiln_kit_queue_submit(kiln_plugin_device *device,
                                                kiln_plugin_stream *stream,
                                                const kiln_command *commands, size_t count,
                                                size_t stride, uint64_t value,
                                                kiln_plugin_error *error);
KILN_MUST_USE kiln_status kiln_kit_queue_poll(kiln_plugin_device *device,
                                              kiln_plugin_stream *stream, uint64_t *out_value,
                                              kiln_plugin_error *error);
KILN_MUST_USE kiln_status kiln_kit_queue_wait(kiln_plugin_device *device,
                                              kiln_plugin_stream *stream, uint64_t value,
                                              uint64_t timeout_ns, kiln_plugin_error *error);

KILN_END_DECLS

#endif
