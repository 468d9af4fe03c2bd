/* A plugin's device, driven through its slots with no core in between. A slot that fails ends the
 * case, and what a case makes here is destroyed after it. */
#ifndef KILN_TOOLS_CONFORM_RIG_H
#define KILN_TOOLS_CONFORM_RIG_H

#include "builder.h"

struct lane {
    kiln_plugin_stream *stream;
    uint64_t value; /* the last one submitted */
};

struct memory {
    kiln_plugin_page *page;
    uint8_t *host;
};

struct rig {
    const kiln_plugin *plugin; /* `table`, once it is open */
    kiln_plugin table;
    kiln_plugin_device *device;
    kiln_plugin_device_info info;
    kiln_target target;
    kiln_plugin_error error;

    struct lane lanes[3]; /* fresh streams for each case; helpers use the first */
    kiln_plugin_page *pages[256];
    kiln_plugin_kernel *kernels[16];
    size_t page_count, kernel_count;
    kiln_plugin_kernel *step; /* kept between cases, since drivers compile slowly */
};

/* Calls a slot that takes the device and an error. */
#define TRY(rig, slot, ...)                                                                        \
    (conform_enter(#slot), (rig)->plugin->slot((rig)->device, __VA_ARGS__, &(rig)->error))
#define CALL(rig, slot, ...) rig_succeeded(rig, #slot, TRY(rig, slot, __VA_ARGS__))
#define DESTROY(rig, slot, object)                                                                 \
    (conform_enter(#slot), (rig)->plugin->slot((rig)->device, object))

void rig_succeeded(const struct rig *rig, const char *slot, kiln_status status);

void rig_open(struct rig *rig, const char *path, uint32_t index);
void rig_close(struct rig *rig);
void rig_start_case(struct rig *rig);
void rig_end_case(struct rig *rig);

/* If the plugin does not claim this command, skips the case and returns false. */
bool rig_claims(const struct rig *rig, kiln_command_kind kind);

struct memory rig_page(struct rig *rig, kiln_page_kind kind, uint64_t bytes);
/* A device page that starts with these contents. */
kiln_plugin_page *rig_upload(struct rig *rig, const void *data, uint64_t bytes);
/* The contents stay valid until the case ends. */
void *rig_download(struct rig *rig, kiln_plugin_place from, uint64_t bytes);
/* Requires these contents of a page once the first stream's work has ended. */
void rig_expect(struct rig *rig, kiln_plugin_page *page, const void *expected, uint64_t bytes,
                const char *slot, const char *rule);

void rig_submit(struct rig *rig, struct lane *lane, const kiln_command *commands, size_t count);
/* Waits and polls, as the core does. */
void rig_finish(struct rig *rig, struct lane *lane);

/* Code from a slot, kept as `load_kernel` wants it. */
struct blob {
    char *data;
    size_t bytes;
};
kiln_plugin_sink rig_sink(struct blob *blob);
struct blob rig_translate(struct rig *rig, const kiln_ir_kernel *const *kernels, size_t count);
/* NULL if the kernel's registers do not allow its group. */
kiln_plugin_kernel *rig_load_code(struct rig *rig, const kiln_ir_kernel *ir, kiln_code_kind kind,
                                  struct blob blob);
kiln_plugin_kernel *rig_load(struct rig *rig, const struct builder *builder);
/* Loads a kernel and starts `groups` groups, with these pages as its bindings. */
void rig_run(struct rig *rig, const struct builder *builder, kiln_plugin_page *const *pages,
             const void *scalars, uint32_t groups);

static inline kiln_plugin_place place(kiln_plugin_page *page, uint64_t offset) {
    return (kiln_plugin_place){page, offset};
}

/* These commands have the barrier flag. */
kiln_command copy_command(kiln_plugin_place to, kiln_plugin_place from, uint64_t bytes);
kiln_command fill_command(kiln_plugin_place to, uint64_t bytes, uint32_t word);
kiln_command launch_command(kiln_plugin_kernel *kernel, const kiln_plugin_place *bindings,
                            const void *scalars, uint32_t groups);

/* The kernel that most cases launch: `to[i] = 3 * from[i] + addend`, on STEP_WORDS words a group.
 * Its order matters, so a chain of them shows any that is lost, repeated or moved. */
enum { STEP_WORDS = 32, STEP_BYTES = 4 * STEP_WORDS };
struct builder *step_kernel(void);
kiln_command step_command(struct rig *rig, kiln_plugin_place to, kiln_plugin_place from,
                          uint32_t addend, uint32_t groups);
void step_on_host(void *to, const void *from, uint32_t addend, uint32_t groups);

#endif
