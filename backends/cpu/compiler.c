/* Finds and runs the C compiler. Source and messages pass through anonymous files, and the shared
 * object through a private folder that lasts only as long as the call. */
#include "compiler.h"

#include <kiln/kit/support.h>

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* ---- Finding it ---- */

static bool try_program(struct compiler *compiler, int folder_length, const char *folder,
                        const char *name) {
    char path[PATH_MAX];
    struct stat file;
    snprintf(path, sizeof path, "%.*s/%s", folder_length, folder, name);
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || access(path, X_OK) != 0)
        return false;
    memcpy(compiler->path, path, sizeof path);
    const int64_t version[] = {file.st_size, file.st_mtime};
    compiler->identity = XXH64(version, sizeof version, 0);
    return true;
}

/* Relative folders in PATH are passed over: the working directory is not to be trusted. */
static bool find_program(struct compiler *compiler, const char *name) {
    char here[PATH_MAX];
    if (name[0] == '/')
        return try_program(compiler, 0, "", name + 1);
    if (strchr(name, '/'))
        return getcwd(here, sizeof here) && try_program(compiler, (int)strlen(here), here, name);
    for (const char *at = secure_getenv("PATH"); at && *at; at += *at == ':') {
        const size_t length = strcspn(at, ":");
        if (*at == '/' && try_program(compiler, (int)length, at, name))
            return true;
        at += length;
    }
    return false;
}

static bool is_word(const char *text, const char *word) {
    for (; *text; text++)
        if (!isspace((unsigned char)*text) && tolower((unsigned char)*text) != *word++)
            return false;
    return *word == '\0';
}

static char **copy_environment(void) {
    size_t count = 0, bytes = 0;
    for (; environ && environ[count]; count++)
        bytes += strlen(environ[count]) + 1;
    char **copy = calloc(1, (count + 1) * sizeof *copy + bytes);
    char *next = copy ? (char *)&copy[count + 1] : NULL;
    for (size_t i = 0; copy && i < count; i++) {
        copy[i] = next;
        next = stpcpy(next, environ[i]) + 1;
    }
    return copy;
}

static uint32_t host_lanes(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return 8;
#endif
    return 4;
}

kiln_status cpu_compiler_init(struct compiler *compiler, const char *setting,
                              kiln_plugin_error *error) {
    static const char *const usual[] = {"cc", "gcc", "clang"};
    const char *temporary = secure_getenv("TMPDIR");
    *compiler = (struct compiler){.lanes = host_lanes()};
    if (is_word(setting, "off"))
        return KILN_OK;
    compiler->at_load = !is_word(setting, "");
    if (compiler->at_load && !find_program(compiler, setting))
        return kiln_kit_fail(
            error, KILN_ERROR_INVALID_ARGUMENT, 0,
            "KILN_CPU_COMPILER is \"%.200s\", but there is no such program; set it "
            "to a C compiler such as gcc or clang, or to off",
            setting);
    for (size_t i = 0; !*compiler->path && i < sizeof usual / sizeof *usual; i++)
        find_program(compiler, usual[i]);
    snprintf(compiler->temporary, sizeof compiler->temporary, "%s",
             temporary && *temporary == '/' ? temporary : P_tmpdir);
    compiler->environment = copy_environment();
    return compiler->environment ? KILN_OK : kiln_kit_no_memory(error);
}

void cpu_compiler_finish(struct compiler *compiler) { free(compiler->environment); }

/* ---- Private folders ---- */

struct workshop {
    struct workshop *next;
    char folder[PATH_MAX], file[PATH_MAX];
    pid_t child; /* while it runs */
};

/* The open workshops, so that an exit leaves no folder and no compiler behind. */
static struct {
    pthread_mutex_t lock;
    struct workshop *first;
    atomic_bool exiting;
    _Atomic pid_t process; /* which a forked child can tell from its own without the lock */
} workshops = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void clear_workshop(const struct workshop *workshop) {
    if (workshop->child > 0)
        kill(-workshop->child, SIGTERM);
    unlink(workshop->file);
    rmdir(workshop->folder);
}

__attribute__((destructor)) static void clear_workshops(void) {
    if (workshops.process != getpid())
        return;
    pthread_mutex_lock(&workshops.lock);
    workshops.exiting = true;
    for (const struct workshop *workshop = workshops.first; workshop; workshop = workshop->next)
        clear_workshop(workshop);
    pthread_mutex_unlock(&workshops.lock);
}

static kiln_status fail_with_errno(kiln_plugin_error *error, int code, const char *action,
                                   const char *path) {
    return kiln_kit_fail(error, KILN_ERROR_IO, 0, "cannot %s %s: %s", action, path, strerror(code));
}

static kiln_status open_workshop(const struct compiler *compiler, struct workshop *workshop,
                                 kiln_plugin_error *error) {
    snprintf(workshop->folder, sizeof workshop->folder, "%s/kiln-XXXXXX", compiler->temporary);
    workshop->child = 0;
    workshops.process = getpid();
    pthread_mutex_lock(&workshops.lock);
    const int code = workshops.exiting ? ECANCELED : mkdtemp(workshop->folder) ? 0 : errno;
    if (code == 0) {
        snprintf(workshop->file, sizeof workshop->file, "%s/kernel.so", workshop->folder);
        workshop->next = workshops.first;
        workshops.first = workshop;
    }
    pthread_mutex_unlock(&workshops.lock);
    return code ? fail_with_errno(error, code, "make a folder in", compiler->temporary) : KILN_OK;
}

static void close_workshop(struct workshop *workshop) {
    pthread_mutex_lock(&workshops.lock);
    clear_workshop(workshop);
    struct workshop **link = &workshops.first;
    while (*link != workshop)
        link = &(*link)->next;
    *link = workshop->next;
    pthread_mutex_unlock(&workshops.lock);
}

/* ---- Running it ---- */

/* Returns an errno. The compiler gets a process group, default signals and no other open file. */
static int spawn(const struct compiler *compiler, struct workshop *workshop, int source, int log) {
    const char *const arguments[] = {
        compiler->path, "-O2", "-march=native", "-std=gnu11", "-w", "-pipe",
        /* What the generated code counts on. */
        "-ffp-contract=off", "-fwrapv", "-fno-strict-overflow", "-fno-strict-aliasing",
        /* What only costs time. */
        "-fno-math-errno", "-fno-trapping-math", "-fno-stack-protector", "-U_FORTIFY_SOURCE",
        "-fPIC", "-shared", "-nostartfiles", "-o", workshop->file, "-x", "c", "-", "-lm", NULL};
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int code = posix_spawn_file_actions_adddup2(&files, source, STDIN_FILENO);
    for (int output = STDOUT_FILENO; code == 0 && output <= STDERR_FILENO; output++)
        code = posix_spawn_file_actions_adddup2(&files, log, output);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    if (code == 0)
        code = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#endif
    pthread_mutex_lock(&workshops.lock);
    if (code == 0)
        code = workshops.exiting
                   ? ECANCELED
                   : posix_spawn(&workshop->child, compiler->path, &files, &attributes,
                                 (char *const *)arguments, compiler->environment);
    pthread_mutex_unlock(&workshops.lock);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return code;
}

/* A program that ignores SIGCHLD, or reaps every child, hides the exit status. The compiler has
 * then ended all the same, and whether it left a file tells how. */
static bool wait_for_success(struct workshop *workshop) {
    int status = 0;
    while (waitpid(workshop->child, &status, 0) < 0 && errno == EINTR) {
    }
    pthread_mutex_lock(&workshops.lock);
    workshop->child = 0;
    pthread_mutex_unlock(&workshops.lock);
    return status == 0;
}

static kiln_status read_image(const char *path, struct image *image, kiln_plugin_error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_with_errno(error, errno, "open the compiler's output", path);
    struct stat facts = {0};
    fstat(fileno(file), &facts);
    *image = (struct image){malloc((size_t)facts.st_size + 1), (size_t)facts.st_size};
    const bool is_whole = image->data && fread(image->data, 1, image->bytes, file) == image->bytes;
    const int code = errno;
    fclose(file);
    if (is_whole)
        return KILN_OK;
    free(image->data);
    *image = (struct image){0};
    return fail_with_errno(error, code, "read", path);
}

static kiln_status run_compiler(const struct compiler *compiler, int source, int log,
                                struct image *out_image, kiln_plugin_error *error) {
    struct workshop workshop;
    kiln_status status = open_workshop(compiler, &workshop, error);
    if (status != KILN_OK)
        return status;
    const int code = spawn(compiler, &workshop, source, log);
    if (code != 0) {
        status = fail_with_errno(error, code, "run", compiler->path);
    } else if (wait_for_success(&workshop)) {
        status = read_image(workshop.file, out_image, error);
    } else {
        char text[700];
        const ssize_t length = pread(log, text, sizeof text, 0);
        status = kiln_kit_fail(error, KILN_ERROR_COMPILE, 0, "%s failed: %.*s", compiler->path,
                               length > 0 ? (int)length : 0, text);
    }
    close_workshop(&workshop);
    return status;
}

kiln_status cpu_compile(const struct compiler *compiler, const kiln_ir_kernel *kernel,
                        struct image *out_image, kiln_plugin_error *error) {
    *out_image = (struct image){0};
    const int source = memfd_create("kiln-source", MFD_CLOEXEC);
    const int log = memfd_create("kiln-log", MFD_CLOEXEC);
    FILE *out = source >= 0 && log >= 0 ? fdopen(source, "w") : NULL;
    kiln_status status = out ? cpu_generate(kernel, compiler->lanes, out, error)
                             : fail_with_errno(error, errno, "make", "a file in memory");
    if (status == KILN_OK && (fflush(out) != 0 || ferror(out) || lseek(source, 0, SEEK_SET) != 0))
        status = fail_with_errno(error, errno, "write", "a file in memory");
    if (status == KILN_OK)
        status = run_compiler(compiler, source, log, out_image, error);
    if (out)
        fclose(out);
    else if (source >= 0)
        close(source);
    if (log >= 0)
        close(log);
    if (status != KILN_OK && workshops.exiting)
        return kiln_kit_fail(error, KILN_ERROR_UNAVAILABLE, 0, "the process is exiting");
    return status;
}

/* ---- Loading what it made ---- */

static kiln_status write_image(const char *path, struct image image, kiln_plugin_error *error) {
    FILE *file = fopen(path, "wxe");
    if (!file)
        return fail_with_errno(error, errno, "create", path);
    const bool written = fwrite(image.data, 1, image.bytes, file) == image.bytes;
    return fclose(file) == 0 && written ? KILN_OK : fail_with_errno(error, errno, "write", path);
}

kiln_status cpu_open_library(const struct compiler *compiler, struct image image,
                             struct library *out_library, kiln_plugin_error *error) {
    struct workshop workshop;
    kiln_status status = open_workshop(compiler, &workshop, error);
    if (status != KILN_OK)
        return status;
    status = write_image(workshop.file, image, error);
    struct library library = {0};
    if (status == KILN_OK)
        library.handle = dlopen(workshop.file, RTLD_NOW | RTLD_LOCAL);
    if (library.handle)
        library.entry = (cpu_entry *)dlsym(library.handle, CPU_ENTRY_NAME);
    if (library.entry) {
        *out_library = library;
    } else if (status == KILN_OK) {
        status = kiln_kit_fail(error, KILN_ERROR_COMPILE, 0,
                               "%s; TMPDIR must name a folder where programs may run", dlerror());
        cpu_close_library(library);
    }
    close_workshop(&workshop);
    return status;
}

void cpu_close_library(struct library library) {
    if (library.handle)
        dlclose(library.handle);
}
