/* A group, and the pinned slots through which its data moves. */
#ifndef KILN_MPI_GROUP_H
#define KILN_MPI_GROUP_H

#include <kiln/mpi.h>

/* While MPI works on one slot, the device fills the next and empties the one before. */
enum { SLOTS = 3, PIECE_BYTES = 1 << 20, HEADER_BYTES = 128 };

struct slot {
    char *data;        /* PIECE_BYTES, with room for a header before them */
    kiln_event *event; /* of the device's copy to or from it */
};

struct kiln_mpi {
    MPI_Comm communicator;
    int rank, size;
    kiln_client *client;
    char *pinned;
    struct slot outgoing[SLOTS], incoming[SLOTS];
    /* The first failure of the call that is under way. The call goes on without the device, so that
     * other ranks are not left waiting. */
    kiln_status status;
    char message[1024];
};

/* Notes a failure, with the thread's message. */
void group_note(kiln_mpi *group, kiln_status status);
void group_note_mpi(kiln_mpi *group, int code);

/* Waits for the slot's copy, and gives its data. */
char *slot_wait(kiln_mpi *group, struct slot *slot);
/* Gives the outgoing slot that holds piece `index` of a buffer that is cut every `step` bytes, and
 * starts to fetch the next. Pieces are taken in order. A NULL buffer gives a slot to fill. */
struct slot *slot_fetch(kiln_mpi *group, kiln_buffer *buffer, size_t index, size_t step);
/* Starts a copy whose data lies in the slot. */
void slot_deliver(kiln_mpi *group, struct slot *slot, kiln_transfer transfer);

/* Ends a call: waits for the slots, and gives the noted status. */
KILN_MUST_USE kiln_status group_finish(kiln_mpi *group);

/* Collective. Notes a failure on every rank if any has one, or if their `terms` differ. */
void group_agree(kiln_mpi *group, uint64_t size_term, uint64_t other_term);

#define REQUIRE_GROUP(group)                                                                       \
    do {                                                                                           \
        if (!(group))                                                                              \
            return kiln_fail(KILN_ERROR_INVALID_ARGUMENT, "%s: group is NULL", __func__);          \
    } while (0)

static inline size_t piece_bytes(size_t bytes, size_t index, size_t step) {
    const size_t offset = index * step;
    return offset >= bytes ? 0 : bytes - offset < step ? bytes - offset : step;
}

#endif
