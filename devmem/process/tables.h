/* A lock for a few instructions' work on the process's tables, which a guarded call never leaves locked.
 * The tables must make sense after every single store. */
#pragma once

void tables_lock(void);
void tables_unlock(void);
void tables_unlock_if_held(void);
