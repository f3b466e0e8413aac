ulms_calibrate = executable('ulms-calibrate', 'destination.c', 'main.c', 'options.c', 'progress.c', 'summary.c',
                            '../explain/units.c', options_sources, dependencies: microbench_dep, install: true,
                            install_dir: bin_dir)
