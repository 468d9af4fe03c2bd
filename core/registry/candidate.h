/* A candidate is a plugin file or a registered entry point, and the record of what became of it.
 * It goes through two steps, each at most once: loading, which opens no driver, and probing, which
 * lists the devices. A step that runs out of memory leaves no verdict, and is tried again. */
#ifndef KILN_REGISTRY_CANDIDATE_H
#define KILN_REGISTRY_CANDIDATE_H

#include "registry/registry.h"

#include <pthread.h>
#include <stdatomic.h>

enum { BACKEND_NAME_BYTES = 64, SELECTOR_BYTES = BACKEND_NAME_BYTES + 16 };

/* In order of discovery. */
enum candidate_source { SOURCE_PROGRAM, SOURCE_PLUGIN_PATH, SOURCE_INSTALLED };

struct probed_device {
    struct device_entry entry; /* `backend` is NULL if the device was left out */
    char selector[SELECTOR_BYTES];
};

struct candidate {
    /* Discovery writes these under its lock. */
    _Atomic(struct candidate *) next;
    enum candidate_source source;
    bool claimed; /* a thread has chosen it, so nothing may go before it under its name */

    pthread_mutex_t lock; /* held through each step */
    bool loaded, probed;
    atomic_bool failed;

    struct backend backend;        /* fixed once loaded */
    kiln_backend_info info;        /* `name` and `path` are fixed; the rest once probed or failed */
    kiln_backend_info excluded;    /* what is listed in its place when a selector forbids loading */
    struct probed_device *devices; /* by the plugin's index */
    uint32_t device_slots;
    char reason[sizeof(kiln_plugin_error) + 256];
    char texts[]; /* the name and the path */
};

/* Returns NULL when the host is out of memory. `path` is NULL for a registered backend. */
struct candidate *candidate_create(enum candidate_source source, const char *name,
                                   const char *path);

/* Calls an entry point and checks the table that it returns. */
KILN_MUST_USE kiln_status candidate_enter(kiln_plugin_entry_fn *entry, struct backend *out_backend);

/* Each gives KILN_ERROR_UNAVAILABLE with the reason, or KILN_ERROR_OUT_OF_MEMORY. */
KILN_MUST_USE kiln_status candidate_load(struct candidate *candidate);
KILN_MUST_USE kiln_status candidate_probe(struct candidate *candidate);

/* Records that `winner`, which has the same name, is used instead. */
void candidate_hide(struct candidate *candidate, const struct candidate *winner);

#endif
