/* The timed routines, for timed.c. Each gives its name, the number of its arguments, and the position of
 * lwork among them, from 1, or 0 if it has none. */
// clang-format off

/* Schur forms and nonsymmetric eigenproblems */
REAL(gees, 15, 13) COMPLEX(gees, 15, 12)
REAL(geesx, 20, 16) COMPLEX(geesx, 18, 15)
REAL(gges, 21, 19) COMPLEX(gges, 21, 18)
REAL(gges3, 21, 19) COMPLEX(gges3, 21, 18)
REAL(ggesx, 26, 22) COMPLEX(ggesx, 26, 21)
REAL(ggev, 17, 16) COMPLEX(ggev, 17, 15)
REAL(ggev3, 17, 16) COMPLEX(ggev3, 17, 15)
REAL(ggevx, 29, 26) COMPLEX(ggevx, 29, 25)
REAL(gehrd, 9, 8) COMPLEX(gehrd, 9, 8)
REAL(hseqr, 14, 13) COMPLEX(hseqr, 13, 12)
REAL(trevc, 14, 0) COMPLEX(trevc, 15, 0)
REAL(trevc3, 15, 14) COMPLEX(trevc3, 17, 14)
REAL(trsen, 18, 15) COMPLEX(trsen, 15, 14)
REAL(tgsen, 25, 22) COMPLEX(tgsen, 24, 21)
REAL(trsyl, 13, 0) COMPLEX(trsyl, 13, 0)
REAL(tgsyl, 22, 20) COMPLEX(tgsyl, 22, 20)

/* Symmetric eigenproblems */
REAL(sytrd, 10, 9) COMPLEX(hetrd, 10, 9)
REAL(stedc, 11, 8) COMPLEX(stedc, 13, 8)
REAL(stemr, 21, 18) COMPLEX(stemr, 21, 18)
REAL(ormtr, 13, 12) COMPLEX(unmtr, 13, 12)
REAL(sbev, 11, 0) COMPLEX(hbev, 12, 0)
REAL(sbevd, 14, 11) COMPLEX(hbevd, 16, 11)
REAL(spev, 9, 0) COMPLEX(hpev, 10, 0)
REAL(spevd, 12, 9) COMPLEX(hpevd, 14, 9)
REAL(spevx, 18, 0) COMPLEX(hpevx, 19, 0)

/* Singular values */
REAL(gebrd, 11, 10) COMPLEX(gebrd, 11, 10)
REAL(gesvj, 14, 13) COMPLEX(gesvj, 16, 13)
REAL(gejsv, 19, 17) COMPLEX(gejsv, 21, 17)
REAL(gesvdx, 21, 19) COMPLEX(gesvdx, 22, 19)
REAL(ggsvd3, 24, 22) COMPLEX(ggsvd3, 25, 22)

/* Orthogonal factorizations and least squares */
REAL(geqp3, 9, 8) COMPLEX(geqp3, 10, 8)
REAL(geqrt, 9, 0) COMPLEX(geqrt, 9, 0)
REAL(gelqf, 8, 7) COMPLEX(gelqf, 8, 7)
REAL(gerqf, 8, 7) COMPLEX(gerqf, 8, 7)
REAL(gglse, 13, 12) COMPLEX(gglse, 13, 12)

/* Linear systems */
REAL(pstrf, 9, 0) COMPLEX(pstrf, 9, 0)
COMPLEX(hetrf, 8, 7)
COMPLEX(hesv, 11, 10)
REAL(sytri, 7, 0) COMPLEX(sytri, 7, 0)
COMPLEX(hetri, 7, 0)
REAL(gesvx, 22, 0) COMPLEX(gesvx, 22, 0)
REAL(posvx, 20, 0) COMPLEX(posvx, 20, 0)
REAL(sysvx, 20, 18) COMPLEX(sysvx, 20, 18)
COMPLEX(hesvx, 20, 18)
REAL(gbtrf, 8, 0) COMPLEX(gbtrf, 8, 0)
REAL(gbsv, 10, 0) COMPLEX(gbsv, 10, 0)
REAL(pbtrf, 6, 0) COMPLEX(pbtrf, 6, 0)
REAL(pbsv, 9, 0) COMPLEX(pbsv, 9, 0)
    // clang-format on
