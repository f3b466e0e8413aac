subdir('blas')
subdir('cuda')
