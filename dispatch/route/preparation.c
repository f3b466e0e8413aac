/* Starting the GPU and loading a set-up while the program goes on. */
#include "devmem/process/signals.h"
#include "devmem/process/threads.h"
#include "dispatch/route/admission.h"

#include <stdlib.h>

struct errand {
    struct preparation preparation;
    uint32_t calls_off_before;
};

static bell called_off;

static bool claim(struct setup *setup)
{
    return setup && atomic_compare_exchange_strong(&setup->state, &(int){SETUP_NEEDED}, SETUP_LOADING);
}

static void load(struct preparation *preparation)
{
    bool loaded = started_engine() && preparation->setup->state == SETUP_DONE;
    if (!loaded) {
        process_router()->queued_nanoseconds += nanoseconds(preparation->seconds);
        loaded = submit_job(&(struct job_terms){.gpu_seconds = preparation->seconds}, preparation->load, NULL,
                            &preparation->sample);
        process_router()->queued_nanoseconds -= nanoseconds(preparation->seconds);
    }
    atomic_compare_exchange_strong(&preparation->setup->state, &(int){SETUP_LOADING},
                                   loaded ? SETUP_DONE : SETUP_NEEDED);
}

static void run_errand(void *context)
{
    struct errand *errand = context;
    struct preparation *preparation = &errand->preparation;
    if (preparation->delay == 0) {
        load(preparation);
    } else if (!bell_await(&called_off, errand->calls_off_before, 0, preparation->delay)) {
        bool claimed = claim(preparation->setup);
        start_gpus();
        if (claimed)
            load(preparation);
    }
    free(errand);
}

void prepare_in_background(const struct preparation *preparation)
{
    sigset_t mask = signals_hold(0);
    bool at_once = preparation->delay == 0;
    if (at_once)
        start_gpus();
    if (!at_once || claim(preparation->setup)) {
        struct errand *errand = malloc(sizeof *errand);
        if (errand)
            *errand = (struct errand){*preparation, called_off};
        if (!errand || !thread_start("ulms-prepare", run_errand, errand)) {
            free(errand);
            if (at_once)
                preparation->setup->state = SETUP_NEEDED;
        }
    }
    signals_release(&mask);
}

void call_off_preparations(void)
{
    bell_ring(&called_off);
}
