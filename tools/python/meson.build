wheel_python.install_sources('ulms/__init__.py', 'ulms/__main__.py', 'ulms/_changes.py', 'ulms/_extent.py',
                             'ulms/_library.py', 'ulms/_magic.py', 'ulms/_report.py', 'ulms/py.typed', subdir: 'ulms')
wheel_python.install_sources('_ulms_commands.py')

# A wheel may be linked to no system BLAS, so its sample program uses NumPy's.
install_data('ulms-sample', 'sample.py', install_dir: module_dir, install_tag: 'runtime')
