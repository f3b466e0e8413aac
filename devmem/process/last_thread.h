/* After pthread_exit in main, a process ends with its last thread, and ours and CUDA's never end. */
#pragma once

/* On the main thread, at load. */
void last_thread_watch(void);

/* Exits as the C library would have, if none of the program's threads is left. */
void last_thread_check(void);
