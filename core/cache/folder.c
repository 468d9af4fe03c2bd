/* Finds, lists, trims and clears the cache's folders. No lock or index is kept on disk, so a
 * process may die at any point: the files themselves are the only state. */
#include "cache/folder.h"

#include "base/error.h"
#include "base/process.h"
#include "base/sized.h"
#include "base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <kiln/cache.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DEFAULT_LIMIT (256 * MIB)
enum { ABANDONED_SECONDS = 3600 };

static const char *const section_names[] = {
    [CACHE_KERNELS] = "kernels", [CACHE_LAYOUTS] = "layouts", [CACHE_TUNING] = "tuning"};

static kiln_status file_error(const char *action, const char *path) {
    return error_set(errno == ENOMEM ? KILN_ERROR_OUT_OF_MEMORY : KILN_ERROR_IO, "cannot %s %s: %s",
                     action, path, strerror(errno));
}

/* The size of the file system that holds `path`, or will once the folder is made. */
static uint64_t disk_bytes(const char *path) {
    char parent[SETTING_BYTES];
    snprintf(parent, sizeof parent, "%s", path);
    struct statvfs disk = {0};
    while (statvfs(parent, &disk) != 0) {
        char *slash = strrchr(parent, '/');
        if (!slash || slash == parent) {
            statvfs(slash ? "/" : ".", &disk);
            break;
        }
        *slash = '\0';
    }
    return max_u64(disk.f_blocks * disk.f_frsize, DEFAULT_LIMIT);
}

kiln_status cache_root_find(struct cache_root *out_root) {
    out_root->path[0] = '\0';
    out_root->limit_bytes = DEFAULT_LIMIT;
    struct setting setting;
    TRY(settings_get("KILN_CACHE_DIR", &setting));
    if (strcmp(setting.text, "off") == 0)
        return KILN_OK;

    /* The XDG rules say to ignore a relative path. */
    const char *cache_home = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    int length = 0;
    if (setting.text[0])
        length = snprintf(out_root->path, SETTING_BYTES, "%s", setting.text);
    else if (cache_home && cache_home[0] == '/')
        length = snprintf(out_root->path, SETTING_BYTES, "%s/kiln", cache_home);
    else if (home && home[0] == '/')
        length = snprintf(out_root->path, SETTING_BYTES, "%s/.cache/kiln", home);
    if (length >= SETTING_BYTES)
        return error_set(KILN_ERROR_IO, "the cache's path is too long; set KILN_CACHE_DIR");

    TRY(settings_get("KILN_CACHE_LIMIT", &setting));
    const uint64_t whole = strchr(setting.text, '%') ? disk_bytes(out_root->path) : 0;
    return settings_bytes("KILN_CACHE_LIMIT", whole, &out_root->limit_bytes);
}

/* Leaves the failure of the last step in errno; the earlier folders mostly exist. */
static bool make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

kiln_status cache_root_open(const struct cache_root *root, enum cache_section section, bool create,
                            int *out_folder) {
    char path[SETTING_BYTES + CACHE_NAME_BYTES];
    snprintf(path, sizeof path, "%s/%s", root->path, section_names[section]);
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    *out_folder = open(path, flags);
    if (*out_folder < 0 && errno == ENOENT) {
        if (!create)
            return KILN_ERROR_NOT_FOUND;
        if (!make_folders(path))
            return file_error("create", path);
        *out_folder = open(path, flags);
    }
    return *out_folder < 0 ? file_error("open", path) : KILN_OK;
}

struct cached_file {
    char name[CACHE_NAME_BYTES];
    enum cache_section section;
    bool partial;
    uint64_t bytes;
    uint64_t used_ns;
};

struct listing {
    DIR *folders[COUNT_OF(section_names)];
    struct cached_file *files;
    size_t count, capacity;
    uint64_t bytes;
};

/* The folder may hold the user's own files too, and those are never touched. */
static bool is_cache_name(const char *name) {
    if (strspn(name, "0123456789abcdef") != CACHE_KEY_DIGITS || strlen(name) >= CACHE_NAME_BYTES)
        return false;
    const char *suffix = name + CACHE_KEY_DIGITS;
    return !*suffix || strncmp(suffix, CACHE_PARTIAL_SUFFIX, strlen(CACHE_PARTIAL_SUFFIX)) == 0;
}

static kiln_status list_section(struct listing *listing, enum cache_section section) {
    DIR *folder = listing->folders[section];
    for (const struct dirent *item = readdir(folder); item; item = readdir(folder)) {
        struct stat about;
        if (!is_cache_name(item->d_name) ||
            fstatat(dirfd(folder), item->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(about.st_mode))
            continue;
        if (listing->count == listing->capacity) {
            const size_t capacity = 2 * listing->capacity + 64;
            struct cached_file *files = reallocarray(listing->files, capacity, sizeof *files);
            if (!files)
                return error_no_host_memory();
            listing->files = files;
            listing->capacity = capacity;
        }
        struct cached_file *file = &listing->files[listing->count++];
        snprintf(file->name, sizeof file->name, "%s", item->d_name);
        file->section = section;
        file->partial = file->name[CACHE_KEY_DIGITS] != '\0';
        file->bytes = about.st_size;
        file->used_ns = (uint64_t)about.st_mtim.tv_sec * 1000000000U + about.st_mtim.tv_nsec;
        listing->bytes += file->bytes;
    }
    return KILN_OK;
}

/* `listing` starts as zero, and needs listing_finish whatever the result. */
static kiln_status listing_read(struct listing *listing, const struct cache_root *root) {
    for (size_t section = 0; root->path[0] && section < COUNT_OF(section_names); section++) {
        int folder = -1;
        const kiln_status status = cache_root_open(root, section, false, &folder);
        if (status == KILN_ERROR_NOT_FOUND)
            continue;
        TRY(status);
        listing->folders[section] = fdopendir(folder);
        if (!listing->folders[section]) {
            close(folder);
            return error_no_host_memory();
        }
        TRY(list_section(listing, section));
    }
    return KILN_OK;
}

static void listing_finish(struct listing *listing) {
    for (size_t section = 0; section < COUNT_OF(section_names); section++)
        if (listing->folders[section])
            closedir(listing->folders[section]);
    free(listing->files);
}

static bool listing_remove(struct listing *listing, const struct cached_file *file) {
    if (unlinkat(dirfd(listing->folders[file->section]), file->name, 0) != 0 && errno != ENOENT)
        return false;
    listing->bytes -= file->bytes;
    return true;
}

static int compare_use(const void *left, const void *right) {
    const struct cached_file *a = left, *b = right;
    return (a->used_ns > b->used_ns) - (a->used_ns < b->used_ns);
}

/* Also removes what writers that died have left. */
static void trim(struct listing *listing, uint64_t limit_bytes) {
    /* Going below the limit leaves room for the stores until the next look. */
    const uint64_t goal =
        listing->bytes > limit_bytes ? limit_bytes - limit_bytes / 8 : limit_bytes;
    const uint64_t abandoned_ns = (uint64_t)(time(NULL) - ABANDONED_SECONDS) * 1000000000U;
    if (listing->count > 0)
        qsort(listing->files, listing->count, sizeof *listing->files, compare_use);
    for (size_t i = 0; i < listing->count; i++) {
        const struct cached_file *file = &listing->files[i];
        const bool newest = i + 1 == listing->count;
        if (listing->bytes > (newest ? limit_bytes : goal) ||
            (file->partial && file->used_ns < abandoned_ns))
            listing_remove(listing, file);
    }
}

kiln_status cache_root_grew(const struct cache_root *root, uint64_t bytes) {
    /* Listing a full cache takes milliseconds, so each look earns an allowance: the room that was
     * left, or a sixteenth of the limit if that is less, since other processes write too. */
    static _Atomic int64_t allowance;
    static _Atomic uint64_t allowance_for;
    const uint64_t identity = hash_bytes(root->path, strlen(root->path)) ^ root->limit_bytes;
    if (atomic_exchange(&allowance_for, identity) == identity &&
        atomic_fetch_sub(&allowance, (int64_t)bytes) >= (int64_t)bytes)
        return KILN_OK;

    struct listing listing = {0};
    const kiln_status status = listing_read(&listing, root);
    uint64_t room = 0;
    if (status == KILN_OK) {
        trim(&listing, root->limit_bytes);
        room = root->limit_bytes - min_u64(listing.bytes, root->limit_bytes);
    }
    allowance = (int64_t)min_u64(room, root->limit_bytes / 16);
    listing_finish(&listing);
    return status;
}

kiln_status kiln_cache_usage_sized(kiln_cache_stats *out_stats, size_t size) {
    REQUIRE(out_stats);
    memset(out_stats, 0, size);
    TRY(process_check());
    struct cache_root root;
    TRY(cache_root_find(&root));
    struct listing listing = {0};
    const kiln_status status = listing_read(&listing, &root);
    kiln_cache_stats stats = {.bytes = listing.bytes, .limit_bytes = root.limit_bytes};
    snprintf(stats.path, sizeof stats.path, "%s", root.path);
    for (size_t i = 0; i < listing.count; i++) {
        const struct cached_file *file = &listing.files[i];
        stats.kernel_count += !file->partial && file->section == CACHE_KERNELS;
        stats.tuning_count += !file->partial && file->section == CACHE_TUNING;
    }
    listing_finish(&listing);
    if (status == KILN_OK)
        sized_copy(out_stats, size, &stats, sizeof stats);
    return status;
}

kiln_status kiln_cache_clear(void) {
    TRY(process_check());
    struct cache_root root;
    TRY(cache_root_find(&root));
    struct listing listing = {0};
    kiln_status status = listing_read(&listing, &root);
    for (size_t i = 0; i < listing.count; i++)
        if (!listing_remove(&listing, &listing.files[i]))
            status = file_error("remove an entry from", root.path);
    listing_finish(&listing);
    return status;
}
