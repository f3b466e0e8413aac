core_sources += files('allocator.c', 'copy_team.c', 'huge_pages.c', 'kept_blocks.c', 'large_blocks.c', 'pages.c',
                      'strided_copy.c')
