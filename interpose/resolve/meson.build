interpose_sources += files('binding.c', 'loader.c', 'objects.c', 'provider.c', 'search.c', 'width.c')
