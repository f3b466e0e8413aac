subdir('blas')
subdir('cuda')
subdir('control')
