/* The cache's files: damage, privacy, the limit on size, and many users at once. */
#include "cache/cache.h"
#include "support/test.h"

#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define ENTRY_1 "cache/kernels/00000000000000000000000000000001"
#define ENTRY_2 "cache/kernels/00000000000000000000000000000002"
enum { DATA_BYTES = 1000 };

static char folder[] = "/tmp/kiln-cache-XXXXXX";

static void enter_folder(void) {
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    setenv("KILN_CACHE_DIR", "cache", 1);
}

static int remove_item(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) { nftw(folder, remove_item, 8, FTW_DEPTH | FTW_PHYS); }

static void make_data(uint64_t key, char data[DATA_BYTES]) {
    for (size_t i = 0; i < DATA_BYTES; i++)
        data[i] = (char)test_random(&key);
}

static void store(uint64_t key) {
    char data[DATA_BYTES];
    make_data(key, data);
    cache_store(CACHE_KERNELS, (struct digest){key, 0}, data, sizeof data);
}

/* Whether the entry is there. One that is there and wrong ends the test. */
static bool holds(uint64_t key) {
    char expected[DATA_BYTES + 1] = "";
    make_data(key, expected);
    size_t bytes = 0;
    char *data = cache_load(CACHE_KERNELS, (struct digest){key, 0}, &bytes);
    const bool found = data != NULL;
    if (found && (bytes != DATA_BYTES || memcmp(data, expected, sizeof expected) != 0))
        abort();
    free(data);
    return found;
}

static kiln_cache_stats usage(void) {
    kiln_cache_stats stats;
    ASSERT_OK(kiln_cache_usage(&stats));
    return stats;
}

static void create_file(const char *path) {
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs("text", file) >= 0 && fclose(file) == 0);
}

static void set_age(const char *path, time_t seconds) {
    const struct timeval then[] = {{time(NULL) - seconds, 0}, {time(NULL) - seconds, 0}};
    ck_assert_int_eq(utimes(path, then), 0);
}

START_TEST(entries_come_back_by_section_and_key) {
    ck_assert(cache_enabled() && !holds(1));
    store(1);
    ck_assert(holds(1) && !holds(2));
    size_t bytes = 1;
    ck_assert_ptr_null(cache_load(CACHE_TUNING, (struct digest){1, 0}, &bytes));
    cache_store(CACHE_TUNING, (struct digest){1, 0}, "old", 3);
    cache_store(CACHE_TUNING, (struct digest){1, 0}, NULL, 0);
    char *empty = cache_load(CACHE_TUNING, (struct digest){1, 0}, &bytes);
    ck_assert(empty && bytes == 0 && !empty[0]);
    free(empty);
    ck_assert(usage().kernel_count == 1 && usage().tuning_count == 1);
    ck_assert_int_eq(rename(ENTRY_1, "cache/tuning/00000000000000000000000000000001"), 0);
    ck_assert_ptr_null(cache_load(CACHE_TUNING, (struct digest){1, 0}, &bytes));
}
END_TEST

START_TEST(any_damage_is_a_miss) {
    store(1);
    const off_t size = (off_t)usage().bytes;
    for (off_t at = 0; at < size; at += at < 64 ? 1 : 97) {
        FILE *file = fopen(ENTRY_1, "r+b");
        fseeko(file, at, SEEK_SET);
        const int byte = fgetc(file);
        fseeko(file, at, SEEK_SET);
        fputc(byte ^ 0x80, file);
        fclose(file);
        ck_assert_msg(!holds(1), "byte %ld", (long)at);
        store(1);
        ck_assert(truncate(ENTRY_1, at) == 0 && !holds(1));
        store(1);
    }
    ck_assert(holds(1) && link(ENTRY_1, ENTRY_2) == 0 && !holds(2));
    ck_assert(truncate(ENTRY_1, size + 1) == 0 && !holds(1));
    ck_assert(unlink(ENTRY_1) == 0 && mkfifo(ENTRY_1, 0600) == 0 && !holds(1));
    store(1);
    ck_assert(holds(1));
}
END_TEST

START_TEST(entries_are_private) {
    umask(0);
    store(1);
    const char *const paths[] = {"cache", "cache/kernels", ENTRY_1};
    for (size_t i = 0; i < 3; i++) {
        struct stat about;
        ck_assert(stat(paths[i], &about) == 0 && (about.st_mode & 077) == 0);
    }
    ck_assert(chmod(ENTRY_1, 0666) == 0 && !holds(1));
    ck_assert(chmod(ENTRY_1, 0400) == 0 && holds(1));
    if (geteuid() == 0 && chown(ENTRY_1, 1, 1) == 0)
        ck_assert(!holds(1));
}
END_TEST

START_TEST(the_least_recently_used_go_first) {
    setenv("KILN_CACHE_LIMIT", "3500", 1);
    store(1);
    store(2);
    set_age(ENTRY_1, 200);
    set_age(ENTRY_2, 100);
    ck_assert(holds(1));
    setenv("KILN_CACHE_LIMIT", "3000", 1);
    store(3);
    ck_assert(holds(1) && !holds(2) && holds(3));
}
END_TEST

START_TEST(the_limit_holds_after_every_store) {
    setenv("KILN_CACHE_LIMIT", "64KiB", 1);
    for (uint64_t key = 0; key < 200; key++) {
        store(key);
        ck_assert_uint_le(usage().bytes, 65536);
    }
    ck_assert_uint_ge(usage().kernel_count, 50);
    setenv("KILN_CACHE_LIMIT", "500", 1);
    store(999);
    ck_assert(!holds(999));
}
END_TEST

START_TEST(only_the_caches_own_files_are_removed) {
    store(1);
    create_file("cache/kernels/saxpy.cl");
    create_file(ENTRY_2 ".partial-old");
    create_file(ENTRY_2 ".partial-new");
    set_age("cache/kernels/saxpy.cl", 100000);
    set_age(ENTRY_2 ".partial-old", 100000);
    setenv("KILN_CACHE_LIMIT", "1MiB", 1);
    store(3);
    ck_assert(access(ENTRY_2 ".partial-old", F_OK) != 0 &&
              access(ENTRY_2 ".partial-new", F_OK) == 0);
    ck_assert_uint_eq(usage().kernel_count, 2);
    ASSERT_OK(kiln_cache_clear());
    ck_assert(usage().bytes == 0 && !holds(1) && access("cache/kernels/saxpy.cl", F_OK) == 0);
}
END_TEST

START_TEST(a_cache_that_cannot_be_written_is_only_a_miss) {
    create_file("cache");
    store(1);
    ck_assert(!holds(1));
    kiln_cache_stats stats;
    ASSERT_FAILS(kiln_cache_usage(&stats), KILN_ERROR_IO, "cache/kernels");

    unlink("cache");
    struct rlimit usual, tight;
    getrlimit(RLIMIT_FSIZE, &usual);
    tight = (struct rlimit){DATA_BYTES / 2, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
    store(1);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert(!holds(1) && usage().bytes == 0);

    store(2);
    ck_assert_int_eq(mkdir(ENTRY_1, 0700), 0);
    store(1);
    glob_t partial;
    ck_assert(!holds(1) && glob(ENTRY_1 ".*", 0, NULL, &partial) == GLOB_NOMATCH);
}
END_TEST

START_TEST(the_folder_follows_the_settings) {
    setenv("KILN_CACHE_DIR", " OFF ", 1);
    store(1);
    ck_assert(!cache_enabled() && !holds(1) && !usage().path[0]);
    setenv("KILN_CACHE_DIR", "", 1);
    setenv("HOME", "/home/user", 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    kiln_cache_stats stats = usage();
    ck_assert_str_eq(stats.path, "/home/user/.cache/kiln");
    setenv("XDG_CACHE_HOME", folder, 1);
    store(1);
    ck_assert_int_eq(access("kiln/kernels", F_OK), 0);
    setenv("KILN_CACHE_LIMIT", "lots", 1);
    ASSERT_FAILS(kiln_cache_usage(&stats), KILN_ERROR_INVALID_ARGUMENT, "KILN_CACHE_LIMIT");
}
END_TEST

static void *churn(void *misses) {
    for (uint64_t round = 0; round < 100; round++) {
        store(round % 20);
        *(atomic_int *)misses += !holds(round % 20);
    }
    return NULL;
}

START_TEST(threads_and_a_killed_process_never_spoil_an_entry) {
    enum { THREADS = 4 };
    atomic_int misses = 0;
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0)
        for (;;)
            churn(&misses);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, &misses);
    pthread_join(threads[0], NULL);
    int status = 0;
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    for (size_t i = 1; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(WTERMSIG(status), SIGKILL);
    ck_assert_int_eq(misses, 0);
    ck_assert_uint_eq(usage().kernel_count, 20);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("cache");
    TCase *tests = test_case(suite, "files");
    tcase_add_checked_fixture(tests, enter_folder, remove_folder);
    tcase_add_test(tests, entries_come_back_by_section_and_key);
    tcase_add_test(tests, any_damage_is_a_miss);
    tcase_add_test(tests, entries_are_private);
    tcase_add_test(tests, the_least_recently_used_go_first);
    tcase_add_test(tests, the_limit_holds_after_every_store);
    tcase_add_test(tests, only_the_caches_own_files_are_removed);
    tcase_add_test(tests, a_cache_that_cannot_be_written_is_only_a_miss);
    tcase_add_test(tests, the_folder_follows_the_settings);
    tcase_add_test(tests, threads_and_a_killed_process_never_spoil_an_entry);
    return test_run(suite);
}
