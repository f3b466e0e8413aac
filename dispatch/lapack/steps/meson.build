core_sources += files('arrays.c', 'checks.c', 'cholesky.c', 'condition.c', 'eigen_order.c', 'factors.c',
                      'pivoting.c', 'rank.c', 'reflectors.c', 'scaling.c', 'signs.c', 'svd.c')
