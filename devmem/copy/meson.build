core_sources += files('block.c', 'loan.c', 'numa.c', 'staging.c', 'stream_copy.c', 'thread_pool.c')
