/* What the registry reads from shared objects, on disk and in memory. */
#ifndef KILN_REGISTRY_ELF_H
#define KILN_REGISTRY_ELF_H

#include "base/hash.h"

#include <kiln/types.h>
#include <limits.h>

/* Fails unless the file is an ELF object that holds all of its segments. `dlopen` maps segments
 * without looking, and dies of SIGBUS on a file that was cut short. */
KILN_MUST_USE kiln_status elf_check_file(const char *path);

/* Identifies the build of the loaded object that contains `address`. */
struct digest elf_build_digest(uintptr_t address);

/* Gives the real path of the library or executable that the core is part of, or "" if the system
 * cannot tell. Fails only for lack of memory. */
KILN_MUST_USE kiln_status elf_own_path(char out_path[PATH_MAX]);

#endif
