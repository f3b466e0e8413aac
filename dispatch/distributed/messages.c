#include "dispatch/distributed/messages.h"

#include "devmem/process/threads.h"
#include "dispatch/distributed/own_core.h"

#include <sched.h>
#include <stdlib.h>

/* BLACS has a communicator for each context's point-to-point messages, which the program can ask for too. */
enum { BLACS_WORLD = 0, BLACS_COMMUNICATOR = 10, OUR_TAG = 0x554c };

/* A short wait is spent awake, yielding to the leader's threads. A longer one ends late by a share of itself.
 */
enum { NAP_SHARE = 64, AWAKE_NANOSECONDS = 20000000, LONGEST_NAP_NANOSECONDS = 2000000 };

/* Fortran's values of MPI_COMM_WORLD, MPI_BYTE and MPI_BOR. MPICH's are its C handles too. */
static const struct constants {
    int32_t world, byte, bitwise_or;
} open_mpi = {0, 1, 8}, mpich = {0x44000000, 0x4c00010d, 0x58000008};

struct status {
    uint64_t room[8];
};

typedef mpi_handle converter(int32_t fortran);

// clang-format off
#define LIBRARY_FUNCTIONS(X) \
    X(void, blacs_pinfo_, int32_t *, int32_t *) \
    X(void, blacs_get_, const int32_t *, const int32_t *, int32_t *) \
    X(void, blacs_gridinfo_, const int32_t *, int32_t *, int32_t *, int32_t *, int32_t *) \
    X(int, MPI_Allreduce, const void *, void *, int, mpi_handle, mpi_handle, mpi_handle) \
    X(int, MPI_Barrier, mpi_handle) \
    X(int, MPI_Send, const void *, int, mpi_handle, int, int, mpi_handle) \
    X(int, MPI_Recv, void *, int, mpi_handle, int, int, mpi_handle, struct status *) \
    X(int, MPI_Iprobe, int, int, mpi_handle, int *, struct status *) \
    X(int, MPI_Comm_dup, mpi_handle, mpi_handle *) \
    X(int, MPI_Comm_free, mpi_handle *) \
    X(int, MPI_Comm_group, mpi_handle, mpi_handle *) \
    X(int, MPI_Group_translate_ranks, mpi_handle, int, const int *, mpi_handle, int *) \
    X(int, MPI_Group_free, mpi_handle *) \
    X(int, MPI_Comm_create_keyval, void *, void *, int *, void *) \
    X(int, MPI_Comm_set_attr, mpi_handle, int, void *) \
    X(int, MPI_Comm_get_attr, mpi_handle, int, void *, int *)
// clang-format on

struct message_library {
#define X(result, name, ...) result (*name)(__VA_ARGS__);
    LIBRARY_FUNCTIONS(X)
#undef X
    converter *to_communicator; /* NULL for MPICH */
    mpi_handle world, byte, bitwise_or;
    int note_key;
    struct message_library *next;
};

static struct message_library *_Atomic libraries;

static mpi_handle convert(converter *to_c, int32_t fortran)
{
    return to_c ? to_c(fortran) : (uint32_t)fortran;
}

static int copy_no_note(mpi_handle communicator, int key, void *state, void *note, void *copy, int *copied)
{
    (void)communicator, (void)key, (void)state, (void)note, (void)copy;
    *copied = 0;
    return 0;
}

static int discard_note(mpi_handle communicator, int key, struct channel_note *note, void *state)
{
    (void)communicator, (void)key, (void)state;
    note->discard(note);
    return 0;
}

struct world messages_world(const struct message_library *library)
{
    struct world world;
    library->blacs_pinfo_(&world.rank, &world.ranks);
    return world;
}

static bool learn_handles(struct message_library *library, void *(*find)(const void *, const char *),
                          const void *handle)
{
    int32_t world = -1;
    messages_world(library);
    library->blacs_get_(&(int32_t){-1}, &(int32_t){BLACS_WORLD}, &world);
    bool is_open_mpi = world == open_mpi.world && find(handle, "OMPI_C_MPI_COMM_DUP_FN");
    if (!is_open_mpi && world != mpich.world)
        return false;
    const struct constants *constants = is_open_mpi ? &open_mpi : &mpich;
    library->to_communicator = is_open_mpi ? find(handle, "MPI_Comm_f2c") : NULL;
    library->world = convert(library->to_communicator, world);
    library->byte = convert(is_open_mpi ? find(handle, "MPI_Type_f2c") : NULL, constants->byte);
    library->bitwise_or = convert(is_open_mpi ? find(handle, "MPI_Op_f2c") : NULL, constants->bitwise_or);
    return library->MPI_Comm_create_keyval(copy_no_note, discard_note, &library->note_key, NULL) == 0;
}

const struct message_library *message_library_find(void *(*find)(const void *handle, const char *name),
                                                   const void *handle)
{
    void *identity = find(handle, "blacs_get_");
    for (const struct message_library *known = libraries; known; known = known->next)
        if (known->blacs_get_ == identity)
            return known;
    /* MKL's BLACS has handles of its own. */
    bool usable = find(handle, "Cblacs2sys_handle") && !find(handle, "MKLMPI_Get_wrappers");
    struct message_library found = {0};
#define X(result, name, ...) usable = usable && (found.name = find(handle, #name));
    LIBRARY_FUNCTIONS(X)
#undef X
    struct message_library *library =
        usable && learn_handles(&found, find, handle) ? malloc(sizeof *library) : NULL;
    if (!library)
        return NULL;
    *library = found;
    do
        library->next = libraries;
    while (!atomic_compare_exchange_weak(&libraries, &library->next, library));
    return library;
}

bool channel_open(struct channel *channel, const struct message_library *library, int32_t context)
{
    struct coordinates shape, place;
    library->blacs_gridinfo_(&context, &shape.row, &shape.col, &place.row, &place.col);
    if (shape.row < 1)
        return false;
    int32_t communicator;
    library->blacs_get_(&context, &(int32_t){BLACS_COMMUNICATOR}, &communicator);
    *channel = (struct channel){library,
                                convert(library->to_communicator, communicator),
                                shape,
                                place,
                                place.row * shape.col + place.col,
                                .ranks = shape.row * shape.col};
    return true;
}

void channel_make_private(struct channel *channel)
{
    if (channel->is_private)
        return;
    mpi_handle copy = 0;
    channel->library->MPI_Comm_dup(channel->communicator, &copy);
    channel->communicator = copy;
    channel->is_private = true;
}

void channel_close(struct channel *channel)
{
    if (channel->is_private)
        channel->library->MPI_Comm_free(&channel->communicator);
}

bool channel_all_ranks(const struct channel *channel, bool (*holds)(int world_rank))
{
    const struct message_library *library = channel->library;
    mpi_handle group = 0, world = 0;
    library->MPI_Comm_group(channel->communicator, &group);
    library->MPI_Comm_group(library->world, &world);
    bool all = true;
    for (int rank = 0; all && rank < channel->ranks; rank++) {
        int in_world = -1;
        library->MPI_Group_translate_ranks(group, 1, &rank, world, &in_world);
        all = in_world >= 0 && holds(in_world);
    }
    library->MPI_Group_free(&group);
    library->MPI_Group_free(&world);
    return all;
}

void channel_attach(const struct channel *channel, struct channel_note *note)
{
    channel->library->MPI_Comm_set_attr(channel->communicator, channel->library->note_key, note);
}

struct channel_note *channel_note(const struct channel *channel)
{
    struct channel_note *note = NULL;
    int found = 0;
    channel->library->MPI_Comm_get_attr(channel->communicator, channel->library->note_key, (void *)&note,
                                        &found);
    return found ? note : NULL;
}

void channel_join(const struct channel *channel, const void *own, void *joined, size_t bytes)
{
    const struct message_library *library = channel->library;
    library->MPI_Allreduce(own, joined, (int)bytes, library->byte, library->bitwise_or,
                           channel->communicator);
}

void channel_barrier(const struct channel *channel)
{
    channel->library->MPI_Barrier(channel->communicator);
}

void channel_send(const struct channel *channel, int to, const void *data, size_t bytes)
{
    channel->library->MPI_Send(data, (int)bytes, channel->library->byte, to, OUR_TAG, channel->communicator);
}

void channel_receive(const struct channel *channel, int from, void *data, size_t bytes)
{
    channel->library->MPI_Recv(data, (int)bytes, channel->library->byte, from, OUR_TAG, channel->communicator,
                               &(struct status){0});
}

/* Each look also lets MPI get on with the program's own messages. */
void channel_await(const struct channel *channel, int from)
{
    int core = sched_getcpu();
    for (int64_t start = clock_nanoseconds();;) {
        int arrived = 0;
        channel->library->MPI_Iprobe(from, OUR_TAG, channel->communicator, &arrived, &(struct status){0});
        if (arrived)
            return;
        int64_t waited = clock_nanoseconds() - start;
        if (waited < AWAKE_NANOSECONDS)
            sched_yield();
        else
            sleep_on_core(core, smaller(waited / NAP_SHARE, LONGEST_NAP_NANOSECONDS));
    }
}
