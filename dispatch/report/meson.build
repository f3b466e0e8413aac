core_sources += files('json.c', 'log.c', 'output.c', 'report.c', 'report_file.c', 'run_name.c', 'savings.c',
                      'shapes.c', 'stopwatch.c', 'summary.c', 'tally.c', 'tally_json.c', 'tally_text.c',
                      'timeline.c', 'trace_file.c')
