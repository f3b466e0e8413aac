core_sources += files('definite.c', 'indefinite.c', 'least_squares.c', 'lu.c', 'nonsymmetric_eigen.c',
                      'packed_eigen.c', 'qr.c', 'recipes.c', 'singular_values.c', 'symmetric_eigen.c',
                      'triangular.c')
