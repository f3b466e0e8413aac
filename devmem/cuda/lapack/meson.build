if have_cuda and cc.has_header('cusolverDn.h', dependencies: cuda_headers)
  cuda_sources += files('arrays.c', 'factorizations.c', 'library.c', 'solver.c')
endif
