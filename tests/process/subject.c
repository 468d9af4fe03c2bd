/* process-subject [dlclose]: exits while work is in flight and other threads launch and release. */
#include <dlfcn.h>
#include <kiln/kiln.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// clang-format off
#define FUNCTIONS(X) \
    X(client_open) X(client_new_stream) X(client_release) X(program_create) X(program_kernel) \
    X(program_release) X(kernel_retain) X(kernel_release) X(buffer_empty) X(buffer_release) \
    X(launch) X(sync) X(last_error)
// clang-format on
#define DECLARE(name) __typeof__(kiln_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LOAD(name) kiln.name = (__typeof__(kiln.name))dlsym(library, "kiln_" #name);
static struct { FUNCTIONS(DECLARE) } kiln;

enum { WORKERS = 3 };
static kiln_client *client;
static kiln_kernel *kernel;
static atomic_int started;

static void expect(kiln_status status) {
    if (status == KILN_OK)
        return;
    fprintf(stderr, "%s\n", kiln.last_error());
    _exit(1);
}

/* One worker stops by itself, about when `main` does; the others go on until Kiln turns them away.
 */
static void *work(void *rounds) {
    kiln_client *stream = NULL;
    expect(kiln.client_new_stream(client, &stream));
    kiln_status status = KILN_OK;
    for (size_t round = 0; status == KILN_OK && round < (size_t)rounds; round++) {
        kiln_buffer *x = NULL;
        status = kiln.buffer_empty(stream, 4096, &x);
        if (status == KILN_OK)
            status = kiln.launch(stream, kernel, kiln_grid1(1024, 64), KILN_ARGS(x));
        kiln.buffer_release(x);
        if (status == KILN_OK && round % 16 == 15)
            status = kiln.sync(stream);
        started += round == 0;
    }
    expect(status == KILN_ERROR_UNAVAILABLE ? KILN_OK : status);
    kiln.client_release(stream);
    kiln.kernel_release(kernel);
    return NULL;
}

int main(int count, char **arguments) {
    (void)arguments;
    alarm(100);
    void *library = dlopen("../lib/libkiln.so", RTLD_NOW);
    if (!library)
        return 1;
    FUNCTIONS(LOAD)
    kiln_program *program = NULL;
    expect(kiln.client_open(NULL, &client));
    expect(kiln.program_create(client, "kernel void f(global int *x) { x[get_global_id(0)] = 1; }",
                               NULL, &program));
    expect(kiln.program_kernel(program, "f", &kernel));
    kiln.program_release(program);
    for (size_t i = 0; i < WORKERS; i++) {
        pthread_t thread;
        kiln.kernel_retain(kernel);
        pthread_create(&thread, NULL, work, (void *)(i ? SIZE_MAX : 20));
    }
    kiln.kernel_release(kernel);
    while (started < WORKERS)
        usleep(50);
    usleep((useconds_t)getpid() % 8 * 200);
    return count > 1 ? dlclose(library) : 0;
}
