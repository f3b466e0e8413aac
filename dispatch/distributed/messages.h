/* The program's own BLACS and MPI, found at run time. A handle of MPI's is an int or a pointer, by the
 * library, and either fits a word. MPI ends the program over its own errors, so none are returned. */
#pragma once

#include "dispatch/distributed/layout.h"

typedef uintptr_t mpi_handle;

struct message_library;

/* `find` gives a function of the library at hand or of one that it needs, or NULL. The result lasts for ever,
 * and is NULL unless this is the reference BLACS on an MPI with Open MPI's or MPICH's interface. */
const struct message_library *message_library_find(void *(*find)(const void *handle, const char *name),
                                                   const void *handle);

/* The ranks of one BLACS context, numbered along its rows. */
struct channel {
    const struct message_library *library;
    mpi_handle communicator;
    struct coordinates shape, place;
    int rank, ranks;
    bool is_private;
};

struct world {
    int rank, ranks;
};

/* Starts MPI if need be, as making a grid does. */
struct world messages_world(const struct message_library *library);

/* False if this rank is not in such a context. Sends nothing. */
bool channel_open(struct channel *channel, const struct message_library *library, int32_t context);

/* For all ranks together, before any sends: moves to a communicator on which the program cannot receive.
 * MPI may have few to give, so a grid that never needs one takes none. */
void channel_make_private(struct channel *channel);
void channel_close(struct channel *channel);

/* Whether `holds` for each rank's number in the world. Sends nothing. */
bool channel_all_ranks(const struct channel *channel, bool (*holds)(int world_rank));

/* MPI keeps the note until the context ends, and then has it discarded. */
struct channel_note {
    void (*discard)(struct channel_note *note);
};

void channel_attach(const struct channel *channel, struct channel_note *note);
struct channel_note *channel_note(const struct channel *channel);

/* For all ranks together: the bitwise or of what each gives. */
void channel_join(const struct channel *channel, const void *own, void *joined, size_t bytes);

void channel_barrier(const struct channel *channel);

void channel_send(const struct channel *channel, int to, const void *data, size_t bytes);

/* Of at most this many bytes. */
void channel_receive(const struct channel *channel, int from, void *data, size_t bytes);

/* Leaves the core to others until there is something to receive, where MPI would keep it busy. */
void channel_await(const struct channel *channel, int from);
