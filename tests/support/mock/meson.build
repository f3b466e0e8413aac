# Like the real driver, it binds its own symbols to itself.
mock_driver = shared_library('cuda', 'api.c', 'machine.c', 'table.c', soversion: '1',
                             include_directories: root_include, dependencies: [cuda_headers, libc_deps],
                             c_args: ['-fvisibility=default'], link_args: ['-Wl,-Bsymbolic'])
mock_path_arg = '-DMOCK_DRIVER_PATH="@0@"'.format(mock_driver.full_path())

mock_cudnn = shared_library('mock_cudnn', 'cudnn.c', include_directories: root_include,
                            c_args: ['-fvisibility=default'])
