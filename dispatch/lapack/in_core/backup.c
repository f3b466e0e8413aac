#include "dispatch/lapack/in_core/backup.h"

#include "devmem/process/threads.h"
#include "perfdb/host/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>

enum { IDLE_SECONDS = 5, HUGE_PAGE = 2 << 20 };

/* The thread that owns the memory and leads the copy: solvers keep the engine's thread to themselves. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool running, open;
    struct backup *request;
    char *memory;
    size_t bytes;
} keeper = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void release_memory(void)
{
    if (keeper.memory)
        munmap(keeper.memory, keeper.bytes);
    keeper.memory = NULL;
    keeper.bytes = 0;
}

static void copy(struct backup *backup, enum move_kind kind)
{
    for (int i = 0; i < backup->count; i++)
        backup->moves[i].kind = kind;
    struct move_result result = {0};
    move_all(backup->engine, &backup->host, backup->moves, backup->count, &result);
}

static void keep(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&keeper.lock);
    for (bool idle = false; !idle || keeper.open;) {
        if (keeper.request) {
            pthread_mutex_unlock(&keeper.lock);
            copy(keeper.request, MOVE_SAVE);
            pthread_mutex_lock(&keeper.lock);
            keeper.request = NULL;
            pthread_cond_broadcast(&keeper.changed);
        }
        struct timespec deadline = {.tv_sec = time(NULL) + IDLE_SECONDS};
        idle = pthread_cond_timedwait(&keeper.changed, &keeper.lock, &deadline) == ETIMEDOUT;
    }
    release_memory();
    keeper.running = false;
    pthread_mutex_unlock(&keeper.lock);
}

static bool grow(size_t bytes)
{
    if (bytes <= keeper.bytes)
        return true;
    release_memory();
    bytes = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    if (!host_can_spare(bytes))
        return false;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    madvise(memory, bytes, MADV_HUGEPAGE);
    madvise(memory, bytes, MADV_DONTFORK);
    keeper.memory = memory;
    keeper.bytes = bytes;
    return true;
}

bool backup_open(struct backup *backup, struct engine *engine, const struct host_model *host,
                 const struct lapack_job *job)
{
    *backup = (struct backup){.engine = engine, .host = *host};
    /* The thread that feeds the GPU must not wait for a core. */
    if (host->copy_threads > host->cores - 2)
        backup->host.copy_threads = host->cores > 2 ? host->cores - 2 : 1;

    size_t offsets[MAX_INPUTS] = {0}, bytes = 0;
    for (int i = 0; i < job->input_count; i++) {
        struct block block = job->inputs[i].host;
        if (!input_is_overwritten(job, i))
            continue;
        block.mask &= ~(unsigned)MASK_REAL_DIAGONAL;
        offsets[backup->count] = bytes;
        backup->moves[backup->count++] = (struct move){.block = block, .other.ld = block.region.rows};
        bytes +=
            ((size_t)(block.region.rows * block.region.cols) * element_size(block.element) + 63) / 64 * 64;
    }
    if (backup->count == 0)
        return true;

    pthread_mutex_lock(&keeper.lock);
    keeper.running = keeper.running || thread_start("ulms-backup", keep, NULL);
    bool open = keeper.open = keeper.running && grow(bytes);
    for (int i = 0; open && i < backup->count; i++)
        backup->moves[i].other.data = keeper.memory + offsets[i];
    pthread_mutex_unlock(&keeper.lock);
    return open;
}

void backup_start(struct backup *backup)
{
    if (backup->count == 0)
        return;
    pthread_mutex_lock(&keeper.lock);
    keeper.request = backup;
    pthread_cond_broadcast(&keeper.changed);
    pthread_mutex_unlock(&keeper.lock);
}

void backup_wait(void)
{
    pthread_mutex_lock(&keeper.lock);
    while (keeper.request)
        pthread_cond_wait(&keeper.changed, &keeper.lock);
    pthread_mutex_unlock(&keeper.lock);
}

void backup_restore(struct backup *backup)
{
    if (backup->count > 0)
        copy(backup, MOVE_RESTORE);
}

void backup_close(void)
{
    pthread_mutex_lock(&keeper.lock);
    keeper.open = false;
    pthread_mutex_unlock(&keeper.lock);
}
