subdir('blas')
subdir('cuda')
subdir('control')
subdir('timed')
