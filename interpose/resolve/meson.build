interpose_sources += files('binding.c', 'blas_threads.c', 'loader.c', 'objects.c', 'probe.c', 'provider.c',
                           'search.c', 'trampoline.c')
