/* Loads a shared object from memory, by way of a file that lasts only as long as the call. */
#include "compiler.h"
#include "workshop.h"

#include <kiln/kit/support.h>

#include <dlfcn.h>
#include <errno.h>

static kiln_status write_image(const char *path, struct image image, kiln_plugin_error *error) {
    FILE *file = fopen(path, "wxe");
    if (!file)
        return cpu_fail_with_errno(error, errno, "create", path);
    const bool written = fwrite(image.data, 1, image.bytes, file) == image.bytes;
    return fclose(file) == 0 && written ? KILN_OK
                                        : cpu_fail_with_errno(error, errno, "write", path);
}

kiln_status cpu_open_library(const struct compiler *compiler, struct image image,
                             struct library *out_library, kiln_plugin_error *error) {
    struct workshop workshop;
    kiln_status status = cpu_open_workshop(&workshop, compiler->temporary, error);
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
    cpu_close_workshop(&workshop);
    return status;
}

void cpu_close_library(struct library library) {
    if (library.handle)
        dlclose(library.handle);
}
