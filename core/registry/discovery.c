/* Finds plugins: those that the program registers, then KILN_PLUGIN_PATH, then `kiln/` beside the
 * core. Of several with one name the first that works is used. */
#include "registry/discovery.h"

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "registry/elf.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#define FILE_PREFIX "libkiln-"
#define FILE_SUFFIX ".so"

static struct {
    pthread_mutex_t lock; /* never held while a plugin's code runs */
    _Atomic(struct candidate *) first;
    bool scanned;
    struct digest scanned_path;
} found = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct candidate *discovery_first(void) {
    return found.first;
}

static struct candidate *next_named(struct candidate *from, const char *name) {
    while (from && strcmp(from->info.name, name) != 0)
        from = from->next;
    return from;
}

struct candidate *discovery_find(const char *name) {
    return next_named(found.first, name);
}

/* A latecomer never goes before a namesake that is already in use, so a name keeps its meaning. */
static void insert(struct candidate *candidate) {
    _Atomic(struct candidate *) *link = &found.first;
    for (struct candidate *other = found.first; other; other = other->next)
        if (other->source <= candidate->source ||
            (other->claimed && strcmp(other->info.name, candidate->info.name) == 0))
            link = &other->next;
    candidate->next = *link;
    *link = candidate;
}

static kiln_status add_file(enum candidate_source source, const char *folder, const char *file) {
    char path[PATH_MAX + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    for (const struct candidate *other = found.first; other; other = other->next)
        if (other->info.path && strcmp(other->info.path, path) == 0)
            return KILN_OK;
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)(strlen(file) - strlen(FILE_PREFIX FILE_SUFFIX)),
             file + strlen(FILE_PREFIX));
    struct candidate *candidate = candidate_create(source, name, path);
    if (!candidate)
        return error_no_host_memory();
    insert(candidate);
    return KILN_OK;
}

static int is_plugin_file(const struct dirent *file) {
    return fnmatch(FILE_PREFIX "?*" FILE_SUFFIX, file->d_name, 0) == 0;
}

/* Not alphasort, whose order depends on the locale. */
static int compare_files(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static kiln_status scan_folder(enum candidate_source source, const char *given) {
    char folder[PATH_MAX];
    struct dirent **files = NULL;
    const int count =
        realpath(given, folder) ? scandir(folder, &files, is_plugin_file, compare_files) : -1;
    if (count < 0 && errno == ENOMEM)
        return error_no_host_memory();
    if (count < 0)
        log_message(source == SOURCE_PLUGIN_PATH ? KILN_LOG_WARN : KILN_LOG_INFO,
                    "no plugins in %s: %s", given, strerror(errno));
    kiln_status status = KILN_OK;
    for (int i = 0; i < count; i++) {
        if (status == KILN_OK)
            status = add_file(source, folder, files[i]->d_name);
        free(files[i]);
    }
    free(files);
    return status;
}

static kiln_status scan_folders(char *plugin_path) {
    /* strtok_r skips empty entries, which in PATH would mean the working directory. */
    char *rest = NULL;
    for (const char *folder = strtok_r(plugin_path, ":", &rest); folder;
         folder = strtok_r(NULL, ":", &rest))
        TRY(scan_folder(SOURCE_PLUGIN_PATH, folder));

    char installed[PATH_MAX + sizeof "/kiln"];
    TRY(elf_own_path(installed));
    char *last_slash = strrchr(installed, '/');
    if (!last_slash)
        return KILN_OK;
    memcpy(last_slash, "/kiln", sizeof "/kiln");
    return scan_folder(SOURCE_INSTALLED, installed);
}

kiln_status discovery_scan(void) {
    TRY(process_check());
    process_watch_fork();
    TRY(settings_log_level(&(kiln_log_level){0})); /* logging cannot report a bad value */
    struct setting path;
    TRY(settings_get("KILN_PLUGIN_PATH", &path));
    struct digest digest = {0};
    digest_add(&digest, path.text, strlen(path.text));

    kiln_status status = KILN_OK;
    pthread_mutex_lock(&found.lock);
    if (!found.scanned || memcmp(&digest, &found.scanned_path, sizeof digest) != 0) {
        status = scan_folders(path.text);
        found.scanned = status == KILN_OK;
        found.scanned_path = digest;
    }
    pthread_mutex_unlock(&found.lock);
    return status;
}

static struct candidate *claim_next(const struct candidate *previous, const char *name) {
    pthread_mutex_lock(&found.lock);
    struct candidate *candidate = next_named(previous ? previous->next : found.first, name);
    if (candidate)
        candidate->claimed = true;
    pthread_mutex_unlock(&found.lock);
    return candidate;
}

static kiln_status no_such_backend(const char *name) {
    char names[1024] = "";
    for (const struct candidate *other = found.first; other; other = other->next) {
        const size_t used = strlen(names);
        if (discovery_find(other->info.name) == other)
            snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", other->info.name);
    }
    return error_set(KILN_ERROR_UNAVAILABLE, "no backend \"%s\"; installed: %s", name,
                     names[0] ? names : "none");
}

kiln_status discovery_resolve(const char *name, kiln_status (*step)(struct candidate *),
                              struct candidate **out_candidate) {
    *out_candidate = NULL;
    struct candidate *first = claim_next(NULL, name);
    if (!first)
        return no_such_backend(name);
    for (struct candidate *candidate = first; candidate; candidate = claim_next(candidate, name)) {
        const kiln_status status = step(candidate);
        if (status == KILN_OK)
            *out_candidate = candidate;
        if (status != KILN_ERROR_UNAVAILABLE)
            return status;
    }
    /* The verdict is on record, so this only repeats its message. */
    return step(first);
}

static bool name_is_taken(const char *name) {
    for (struct candidate *other = discovery_find(name); other;
         other = next_named(other->next, name))
        if (other->source == SOURCE_PROGRAM || (other->claimed && !other->failed))
            return true;
    return false;
}

kiln_status kiln_backend_register(kiln_plugin_entry_fn *entry) {
    REQUIRE(entry);
    TRY(process_check());
    struct backend backend;
    const kiln_status status = candidate_enter(entry, &backend);
    if (status != KILN_OK)
        return error_set(status, "the backend cannot be registered: %s", error_message());
    const char *name = backend.slots.name;
    struct candidate *candidate = candidate_create(SOURCE_PROGRAM, name, NULL);
    if (!candidate)
        return error_no_host_memory();
    candidate->backend = backend;
    candidate->loaded = true;

    pthread_mutex_lock(&found.lock);
    const bool taken = name_is_taken(name);
    if (!taken)
        insert(candidate);
    pthread_mutex_unlock(&found.lock);
    if (!taken)
        return KILN_OK;
    free(candidate);
    return error_set(
        KILN_ERROR_ALREADY_EXISTS,
        "a backend \"%s\" is already in use; register yours once, before any other call", name);
}
