subdir('host')
subdir('model')
subdir('builtin')
subdir('profile')
