core_sources += files('copy_team.c', 'strided_copy.c', 'tuning.c')
core_sources += files('allocator.c', 'fresh_blocks.c', 'kept_blocks.c', 'large_blocks.c', 'pages.c',
                      'reused_blocks.c')
