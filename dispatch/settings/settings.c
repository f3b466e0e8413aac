#include "dispatch/settings/settings.h"

#include "dispatch/report/log.h"
#include "dispatch/settings/reading.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static struct reading *_Atomic published;

/* Threads that arrive together each read for themselves and the first to finish wins, so there is no
 * lock for a fork to leave held. */
static const struct settings *read_and_publish(void)
{
    struct reading *mine = malloc(sizeof *mine);
    if (!mine)
        return &default_settings;
    *mine = (struct reading){.values = default_settings};
    reading_add_process(mine);
    mine->values.reader_pid = getpid();

    struct reading *first = NULL;
    if (!atomic_compare_exchange_strong(&published, &first, mine)) {
        reading_clear(mine);
        free(mine);
        return &first->values;
    }
    for (int i = 0; i < mine->warning_count && i < MOST_WARNINGS; i++)
        log_message(LOG_LEVEL_WARN, "%s", mine->warnings[i]);
    if (mine->warning_count > MOST_WARNINGS)
        log_message(LOG_LEVEL_WARN, "%d more problems with the settings are not shown",
                    mine->warning_count - MOST_WARNINGS);
    return &mine->values;
}

const struct settings *settings_get(void)
{
    const struct reading *reading = atomic_load_explicit(&published, memory_order_acquire);
    if (reading)
        return &reading->values;
    int saved_errno = errno;
    const struct settings *settings = read_and_publish();
    errno = saved_errno;
    return settings;
}
