/* Parses selectors. */
#include "registry/selector.h"

#include "base/error.h"
#include "base/util.h"
#include "registry/candidate.h"

#include <stdlib.h>

#define DIGITS "0123456789"

static const struct selector_term default_term = {
    "", "", .merges = true, .best_kind = KILN_DEVICE_DISCRETE, .worst_kind = KILN_DEVICE_SOFTWARE};

static const struct device_class {
    const char *word;
    kiln_device_kind best_kind, worst_kind;
    bool merges;
} classes[] = {
    {"all", KILN_DEVICE_DISCRETE, KILN_DEVICE_SOFTWARE, false},
    {"gpu", KILN_DEVICE_DISCRETE, KILN_DEVICE_INTEGRATED, true},
    {"discrete", KILN_DEVICE_DISCRETE, KILN_DEVICE_DISCRETE, true},
    {"integrated", KILN_DEVICE_INTEGRATED, KILN_DEVICE_INTEGRATED, true},
    {"software", KILN_DEVICE_SOFTWARE, KILN_DEVICE_SOFTWARE, true},
};

static const struct device_class *find_class(const char *word) {
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(classes[i].word, word) == 0)
            return &classes[i];
    return NULL;
}

bool selector_can_name(const char *name) {
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz_" DIGITS);
    return length > 0 && length < BACKEND_NAME_BYTES && !name[length] && !find_class(name);
}

bool selector_normalize(const char *text, char *out, size_t capacity) {
    size_t length = 0;
    for (; *text && length + 1 < capacity; text++)
        if (!strchr(SPACES, *text))
            out[length++] = ascii_lower(*text);
    out[length] = '\0';
    return !*text;
}

static kiln_status bad_term(const char *text) {
    return error_set(KILN_ERROR_INVALID_ARGUMENT,
                     "\"%.200s\" is not a device selector; write BACKEND, BACKEND:INDEX, "
                     "BACKEND:NAME, gpu, discrete, integrated, software, all or !BACKEND, with "
                     "commas between several",
                     text);
}

static kiln_status parse_term(char *text, struct selector_term *term) {
    *term = default_term;
    term->word = text;
    char *colon = strchr(text, ':');
    if (colon) {
        if (!colon[1] || (colon[1] == '-' && !colon[2 + strspn(colon + 2, DIGITS)]))
            return bad_term(text);
        *colon = '\0';
        term->detail = colon + 1;
        term->has_index = !term->detail[strspn(term->detail, DIGITS)];
        if (term->has_index)
            term->index = min_u64(strtoull(term->detail, NULL, 10), UINT32_MAX);
    }
    const struct device_class *class = find_class(text);
    if (class) {
        term->best_kind = class->best_kind;
        term->worst_kind = class->worst_kind;
    }
    term->is_backend = !class;
    term->merges = class && class->merges;
    if (class || selector_can_name(text))
        return KILN_OK;
    if (colon)
        *colon = ':';
    return bad_term(text);
}

static kiln_status parse_terms(struct selector *selector) {
    char *rest = selector->setting.text[0] ? selector->setting.text : NULL;
    while (rest) {
        if (selector->term_count + selector->excluded_count == MAX_SELECTOR_TERMS)
            return error_set(KILN_ERROR_INVALID_ARGUMENT, "a selector has at most %d terms",
                             MAX_SELECTOR_TERMS);
        char *text = strsep(&rest, ",");
        if (text[0] != '!')
            TRY(parse_term(text, &selector->terms[selector->term_count++]));
        else if (selector_can_name(text + 1))
            selector->excluded[selector->excluded_count++] = text + 1;
        else
            return bad_term(text);
    }
    if (selector->term_count == 0)
        selector->terms[selector->term_count++] = default_term;
    return KILN_OK;
}

kiln_status selector_parse(const char *text, struct selector *out) {
    struct setting *setting = &out->setting;
    out->term_count = out->excluded_count = 0;
    setting->origin = NULL;
    if (!selector_normalize(text ? text : "", setting->text, sizeof setting->text))
        return error_set(KILN_ERROR_INVALID_ARGUMENT, "a selector has at most %d characters",
                         SETTING_BYTES - 1);
    if (!setting->text[0]) {
        TRY(settings_get("KILN_BACKEND", setting));
        selector_normalize(setting->text, setting->text, sizeof setting->text);
        if (!setting->text[0])
            setting->origin = NULL;
    }
    return selector_blame(out, parse_terms(out));
}

kiln_status selector_blame(const struct selector *selector, kiln_status status) {
    if (status != KILN_OK && selector->setting.origin)
        error_format("%s (from %s)", error_message(), selector->setting.origin);
    return status;
}

bool selector_excludes(const struct selector *selector, const char *backend) {
    for (size_t i = 0; i < selector->excluded_count; i++)
        if (strcmp(selector->excluded[i], backend) == 0)
            return true;
    return false;
}

bool selector_matches(const struct selector_term *term, const char *device_name, uint32_t number) {
    if (term->has_index)
        return term->index == number;
    char name[sizeof((kiln_plugin_device_info *)NULL)->name];
    selector_normalize(device_name, name, sizeof name);
    return strstr(name, term->detail) != NULL;
}
