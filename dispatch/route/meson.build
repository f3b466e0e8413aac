core_sources += files('admission.c', 'allocations.c', 'budget.c', 'decision.c', 'describe.c', 'jobs.c',
                      'preparation.c', 'route.c', 'share.c', 'small_calls.c', 'start.c', 'timings.c', 'tuning.c')
core_sources += files('reuse.c', 'reuse_report.c', 'sightings.c')
