#include "dispatch/distributed/presence.h"

#include "dispatch/distributed/digest.h"
#include "dispatch/distributed/held_file.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    bool tried;
    uint64_t node;
    struct held_file asker; /* made beforehand, so that asking cannot fail on one rank alone */
} presence = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* MPICH's launcher names no job, but one process of it serves all the node's ranks. 0 without one. */
static pid_t process_manager(void)
{
    const char *text = secure_getenv("PMI_FD");
    struct ucred peer = {0};
    if (text)
        getsockopt((int)strtol(text, NULL, 10), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

/* False if nothing sets this job apart from others on the node. */
static bool identify_job(uint64_t *digest)
{
    static const char *const variables[] = {"PMIX_NAMESPACE", "PMIX_SERVER_TMPDIR",
                                            "OMPI_MCA_orte_precondition_transports", "PALS_APID",
                                            "SLURM_STEP_ID"};
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *allocation = secure_getenv("SLURM_JOB_ID");
    pid_t manager = process_manager();
    bool known = manager != 0;
    *digest = digest_add(digest_add(EMPTY_DIGEST, host, sizeof host), &manager, sizeof manager);
    *digest = digest_add(*digest, allocation, allocation ? strlen(allocation) : 0);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *text = secure_getenv(variables[i]);
        *digest = digest_add(*digest, text, text ? strlen(text) + 1 : 0);
        known |= text != NULL;
    }
    return known;
}

/* An abstract address, which ends with its process and leaves no file. Versions do not mix. */
static struct sockaddr_un name_of(int world_rank)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "ulms-" ULMS_VERSION "/%" PRIx64 "/%d",
             presence.node, world_rank);
    return name;
}

static void take_name(int world_rank)
{
    struct sockaddr_un name = name_of(world_rank);
    int holder = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0),
        asker = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (holder >= 0 && asker >= 0 && shutdown(holder, SHUT_RD) == 0 &&
        bind(holder, (struct sockaddr *)&name, sizeof name) == 0) {
        presence.asker = file_hold(asker);
        return;
    }
    if (holder >= 0)
        close(holder);
    if (asker >= 0)
        close(asker);
}

void presence_announce(int world_rank)
{
    pthread_mutex_lock(&presence.lock);
    if (!presence.tried && identify_job(&presence.node))
        take_name(world_rank);
    presence.tried = true;
    pthread_mutex_unlock(&presence.lock);
}

uint64_t presence_node(void)
{
    return presence.node;
}

bool presence_is_seen(int world_rank)
{
    struct sockaddr_un name = name_of(world_rank);
    return file_is_held(&presence.asker) &&
           connect((int)presence.asker.descriptor, (struct sockaddr *)&name, sizeof name) == 0;
}
