#include "dispatch/report/savings.h"

#include "dispatch/report/timeline.h"

#include <stdatomic.h>
#include <stdbool.h>

void savings_join(const struct savings *savings, struct saver *saver, int id)
{
    saver->joined_at = timeline_now();
    saver->total = savings->total;
    saver->id = id;
}

int64_t savings_add(struct savings *savings, struct saver *saver, int64_t time)
{
    int64_t own = atomic_fetch_add(&saver->total, time) + time, before = savings->total;
    bool in_charge = savings->best == saver->id || savings->changed_at <= saver->joined_at;
    do
        if (!in_charge && own <= before)
            return 0;
    while (!atomic_compare_exchange_weak(&savings->total, &before, own));
    savings->best = saver->id;
    savings->changed_at = timeline_now();
    return own - before;
}
