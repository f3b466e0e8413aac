/* ULMS_HOST_TUNING: speeding up what the program does on the host around its calls. */
#include "devmem/host/large_blocks.h"
#include "devmem/host/strided_copy.h"
#include "dispatch/report/log.h"
#include "dispatch/route/gpus.h"

static void begin(void)
{
    static _Atomic bool begun;
    const struct engine *engine = !begun && settings_get()->host_tuning ? engine_await() : NULL;
    if (!engine || atomic_exchange(&begun, true))
        return;
    /* The engine may have a whole team's threads, but the other ranks are awake while the program copies. */
    strided_copies_begin((int)smaller(engine->threads, node_share_read(settings_get()).copy_threads));
    const char *obstacle = large_blocks_begin();
    if (obstacle)
        log_message(LOG_LEVEL_DEBUG, "large blocks are not reused: %s", obstacle);
}

void tune_host(const struct dense_operand operands[OPERAND_COUNT])
{
    begin();
    for (int i = 0; i < OPERAND_COUNT; i++)
        large_blocks_note_matrix(operands[i].data, operands[i].bytes, false);
}
