explain_sources = files('distributed.c', 'dot.c', 'explain.c', 'json.c', 'request.c', 'subject.c', 'svg.c',
                         'text.c', 'tiled.c', 'units.c', 'untiled.c')
