/* The syntax of selectors: terms separated by commas, in any letter case and with any spaces.
 *
 *     term   = "!" BACKEND | (BACKEND | class) [":" (INDEX | part of a device's name)]
 *     class  = "all" | "gpu" | "discrete" | "integrated" | "software" */
#ifndef KILN_REGISTRY_SELECTOR_H
#define KILN_REGISTRY_SELECTOR_H

#include "base/settings.h"

#include <kiln/device.h>

enum { MAX_SELECTOR_TERMS = 64 };

struct selector_term {
    const char *word;   /* a backend's name or a class; "" for the default order */
    const char *detail; /* what follows the colon, or "" */
    bool is_backend;
    bool has_index;
    bool merges; /* devices with one UUID count as one */
    uint32_t index;
    kiln_device_kind best_kind, worst_kind;
};

/* Points into itself, so it cannot be copied. */
struct selector {
    struct setting setting; /* `origin` is NULL unless the text is that of KILN_BACKEND */
    struct selector_term terms[MAX_SELECTOR_TERMS]; /* at least one */
    const char *excluded[MAX_SELECTOR_TERMS];
    size_t term_count, excluded_count;
};

/* NULL or blank text means KILN_BACKEND. */
KILN_MUST_USE kiln_status selector_parse(const char *text, struct selector *out);

/* Adds to the current error message where the selector came from, and gives `status`. */
kiln_status selector_blame(const struct selector *selector, kiln_status status);

bool selector_excludes(const struct selector *selector, const char *backend);

/* Whether the term's detail allows a device. `number` is what an index is compared with. */
bool selector_matches(const struct selector_term *term, const char *device_name, uint32_t number);

/* Whether a selector could ask for a backend of this name. */
bool selector_can_name(const char *name);

/* Copies text in lower case and without its spaces. Returns false if it had to be cut. */
bool selector_normalize(const char *text, char *out, size_t capacity);

#endif
