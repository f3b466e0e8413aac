/* A host copy of the inputs that a download is about to replace, so that a device which fails half way
 * through costs nothing but time. It is made while the GPU computes. For use in engine jobs. */
#pragma once

#include "dispatch/execute/move.h"
#include "dispatch/lapack/job/job.h"

struct backup {
    struct engine *engine;
    struct host_model host;
    struct move moves[MAX_INPUTS];
    int count;
};

/* Finds room for the job's overwritten inputs. False if the host cannot spare it; else backup_close
 * must follow. */
bool backup_open(struct backup *backup, struct engine *engine, const struct host_model *host,
                 const struct lapack_job *job);

/* Starts copying. Nothing else may be moved until backup_wait. */
void backup_start(struct backup *backup);

void backup_wait(void);

void backup_restore(struct backup *backup);

/* The memory is kept for a few seconds, since fresh pages cost more than the copy. */
void backup_close(void);
