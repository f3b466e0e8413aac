/* The cost model. */
#pragma once

#include "dispatch/graph/graph.h"
#include "dispatch/settings/settings.h"
#include "perfdb/model/machine.h"

struct side_prediction {
    double seconds, joules;
    double bytes_up, bytes_down, bytes_peer;
    const char *bottleneck; /* such as "kernels" or "host copies"; in static storage */
};

/* What a call must move if every tile travels once. */
struct traffic {
    double up, down;
    double staged_up, staged_down;    /* the part that the host's threads copy */
    double untouched;                 /* the part of staged_down that lands in new pages */
    double of_operand[OPERAND_COUNT]; /* one way */
};

struct traffic traffic_of(const struct call *call, const struct placement placements[OPERAND_COUNT]);

/* What the copy threads need for that traffic. */
double host_seconds(const struct host_model *host, const struct traffic *traffic);

/* The time of that traffic over these GPUs' links and the host's copy threads, perfectly shared. */
double traffic_seconds(const struct traffic *traffic, const struct machine *machine, const int *gpus,
                       int count);

/* For how long a call keeps the first GPU or its link from serving other processes. */
double card_seconds(const struct machine *machine, double kernel_seconds, double bytes_up, double bytes_down);

/* How many threads are worth waking to stage this much, the conductor included. */
int threads_for(double staged_bytes);

/* Smaller calls have smaller pieces. */
size_t piece_bytes_for(const struct host_model *host, double staged_bytes);

/* What `bytes` of a call that stages `staged_bytes` lose by travelling in small pieces. */
double piece_seconds(const struct host_model *host, struct link link, double bytes, double staged_bytes);

/* Copying the first piece and the last, which no transfer overlaps. */
double end_pieces_seconds(const struct host_model *host, double staged_bytes);

/* How much longer a tile of this many rows takes to move than as many bytes in one run. */
double run_factor(const struct call *call, enum operand operand, int64_t rows, bool staged);

/* What a call costs beyond its graph: the hand-over, waking the copy threads, the first and last
 * copy, and for a small call the threads that it does without. */
double fixed_seconds(const struct host_model *host, double staged_bytes);

/* The host's energy for copying this much. */
double staging_joules(const struct host_model *host, double staged_bytes);

/* Simulates the graph of a call or a batch, and notes each node's start and end in it. Zero seconds without
 * memory. */
struct side_prediction time_graph(struct graph *graph, const struct call *calls,
                                  const struct machine *machine,
                                  const struct placement placements[OPERAND_COUNT]);

/* Lower is better. */
double prediction_score(const struct side_prediction *predicted, enum objective objective);
