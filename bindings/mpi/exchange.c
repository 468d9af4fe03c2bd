/* Messages between two ranks. Each piece has a header, so the receiver knows how many will come,
 * and whether the sender's data is good, with no message of its own for that. */
#include "group.h"

#include <string.h>

struct header {
    uint64_t bytes; /* of the whole buffer */
    uint64_t status;
};

static size_t piece_count(size_t bytes) { return bytes ? (bytes - 1) / PIECE_BYTES + 1 : 1; }

static void send_piece(kiln_mpi *group, kiln_buffer *buffer, int rank, size_t index,
                       MPI_Request *out_request) {
    const size_t bytes = kiln_buffer_size(buffer);
    char *message = slot_fetch(group, buffer, index, PIECE_BYTES)->data - HEADER_BYTES;
    memcpy(message, &(struct header){bytes, group->status}, sizeof(struct header));
    group_note_mpi(group,
                   MPI_Isend(message, (int)(HEADER_BYTES + piece_bytes(bytes, index, PIECE_BYTES)),
                             MPI_BYTE, rank, 0, group->communicator, out_request));
}

/* Gives the number of pieces that the sender has in all. */
static size_t receive_piece(kiln_mpi *group, kiln_buffer *buffer, int rank, size_t index) {
    struct slot *slot = &group->incoming[index % SLOTS];
    char *message = slot_wait(group, slot) - HEADER_BYTES;
    const int code = MPI_Recv(message, HEADER_BYTES + PIECE_BYTES, MPI_BYTE, rank, 0,
                              group->communicator, MPI_STATUS_IGNORE);
    group_note_mpi(group, code);
    if (code != MPI_SUCCESS)
        return 0;
    struct header header;
    memcpy(&header, message, sizeof header);
    const size_t bytes = kiln_buffer_size(buffer);
    if (header.status != KILN_OK)
        group_note(group, kiln_fail((kiln_status)header.status, "rank %d failed with %s", rank,
                                    kiln_status_name((kiln_status)header.status)));
    if (header.bytes != bytes)
        group_note(group, kiln_fail(KILN_ERROR_INVALID_ARGUMENT,
                                    "rank %d sent %zu bytes, but the buffer has %zu", rank,
                                    (size_t)header.bytes, bytes));
    slot_deliver(group, slot,
                 (kiln_transfer){buffer, index * PIECE_BYTES, slot->data,
                                 piece_bytes(bytes, index, PIECE_BYTES)});
    return piece_count(header.bytes);
}

static bool is_rank(kiln_mpi *group, int rank) {
    const bool is_valid = rank >= 0 && rank < group->size;
    if (!is_valid && rank != MPI_PROC_NULL)
        group_note(group, kiln_fail(KILN_ERROR_INVALID_ARGUMENT,
                                    "there is no rank %d; there are %d", rank, group->size));
    return is_valid;
}

kiln_status kiln_mpi_exchange(kiln_mpi *group, kiln_buffer *sent, int to_rank,
                              kiln_buffer *received, int from_rank) {
    REQUIRE_GROUP(group);
    if ((to_rank == group->rank) != (from_rank == group->rank)) {
        group_note(
            group,
            kiln_fail(KILN_ERROR_BUSY,
                      "rank %d would wait for itself; exchange with it both ways, or use kiln_copy",
                      group->rank));
        /* The other half goes on, so that its rank is not left waiting. */
        *(to_rank == group->rank ? &to_rank : &from_rank) = MPI_PROC_NULL;
    }
    const size_t to_send = is_rank(group, to_rank) ? piece_count(kiln_buffer_size(sent)) : 0;
    size_t to_receive = is_rank(group, from_rank);
    for (size_t index = 0; index < to_send || index < to_receive; index++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (index < to_send)
            send_piece(group, sent, to_rank, index, &request);
        if (index < to_receive)
            to_receive = receive_piece(group, received, from_rank, index);
        group_note_mpi(group, MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    return group_finish(group);
}

kiln_status kiln_mpi_send(kiln_mpi *group, kiln_buffer *buffer, int to_rank) {
    return kiln_mpi_exchange(group, buffer, to_rank, NULL, MPI_PROC_NULL);
}

kiln_status kiln_mpi_receive(kiln_mpi *group, kiln_buffer *buffer, int from_rank) {
    return kiln_mpi_exchange(group, NULL, MPI_PROC_NULL, buffer, from_rank);
}
