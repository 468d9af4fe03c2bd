/* Checks a plugin's file before it is mapped, and finds the build id and path of loaded code. */
#include "registry/elf.h"

#include "base/error.h"
#include "base/util.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ElfW(Ehdr) file_header;
typedef ElfW(Phdr) segment_header;
typedef ElfW(Nhdr) note_header;

static kiln_status check_range(uint64_t offset, uint64_t bytes, uint64_t file_bytes) {
    if (offset <= file_bytes && bytes <= file_bytes - offset)
        return KILN_OK;
    return error_set(KILN_ERROR_UNAVAILABLE,
                     "the file is truncated: it has %" PRIu64 " bytes and needs at least %" PRIu64
                     "; install it again",
                     file_bytes, offset + bytes);
}

static kiln_status check_segments(int file) {
    struct stat about;
    file_header header;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode) ||
        pread(file, &header, sizeof header, 0) != (ssize_t)sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return error_set(KILN_ERROR_UNAVAILABLE, "it is not a shared library");
    if (header.e_phentsize != sizeof(segment_header))
        return error_set(KILN_ERROR_UNAVAILABLE, "it was built for another kind of machine");

    TRY(check_range(header.e_phoff, header.e_phnum * sizeof(segment_header), about.st_size));
    for (size_t i = 0; i < header.e_phnum; i++) {
        segment_header segment;
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
            (ssize_t)sizeof segment)
            return error_set(KILN_ERROR_UNAVAILABLE, "the file cannot be read");
        TRY(check_range(segment.p_offset, segment.p_filesz, about.st_size));
    }
    return KILN_OK;
}

kiln_status elf_check_file(const char *path) {
    /* Opening a pipe would block. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return error_set(errno == ENOMEM ? KILN_ERROR_OUT_OF_MEMORY : KILN_ERROR_UNAVAILABLE,
                         "the file cannot be read: %s", strerror(errno));
    const kiln_status status = check_segments(file);
    close(file);
    return status;
}

struct build_search {
    uintptr_t address;
    struct digest digest;
};

static bool object_contains(const struct dl_phdr_info *object, uintptr_t address) {
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const segment_header *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

static bool digest_build_id(const char *notes, const segment_header *segment, struct digest *out) {
    const uint64_t step = segment->p_align == 8 ? 8 : 4;
    for (uint64_t at = 0; at + sizeof(note_header) <= segment->p_memsz;) {
        note_header note;
        memcpy(&note, notes + at, sizeof note);
        const uint64_t contents = round_up(at + sizeof note + note.n_namesz, step);
        if (contents + note.n_descsz > segment->p_memsz)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            digest_add(out, notes + contents, note.n_descsz);
            return true;
        }
        at = round_up(contents + note.n_descsz, step);
    }
    return false;
}

static int digest_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct build_search *search = context;
    if (!object_contains(object, search->address))
        return 0;
    const segment_header *const end = object->dlpi_phdr + object->dlpi_phnum;
    for (const segment_header *segment = object->dlpi_phdr; segment < end; segment++)
        if (segment->p_type == PT_NOTE &&
            digest_build_id((const char *)(object->dlpi_addr + segment->p_vaddr), segment,
                            &search->digest))
            return 1;
    /* Linked with no build id: its code and constants stand in. */
    for (const segment_header *segment = object->dlpi_phdr; segment < end; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R)
            digest_add(&search->digest, (const char *)(object->dlpi_addr + segment->p_vaddr),
                       segment->p_filesz);
    return 1;
}

struct digest elf_build_digest(uintptr_t address) {
    struct build_search search = {.address = address};
    dl_iterate_phdr(digest_object, &search);
    return search.digest;
}

kiln_status elf_own_path(char out_path[PATH_MAX]) {
    static const char marker = 0;
    char path[PATH_MAX] = "/proc/self/exe";
    Dl_info unused;
    struct link_map *object = NULL;
    if (dladdr1(&marker, &unused, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0]) {
        /* The library's name may be relative to a working directory that has since changed. Its
         * origin is absolute. */
        char origin[PATH_MAX];
        dlinfo(object, RTLD_DI_ORIGIN, origin);
        snprintf(path, sizeof path, "%s/%s", origin, basename(object->l_name));
    }
    if (realpath(path, out_path))
        return KILN_OK;
    out_path[0] = '\0';
    return errno == ENOMEM ? error_no_host_memory() : KILN_OK;
}
