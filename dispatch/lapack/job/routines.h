/* Every LAPACK routine that is intercepted. The exports, the decoding of arguments, the names in reports,
 * `ulms explain` and calibration all come from these rows:
 *
 *   X(real name, complex name, work, arguments)
 *
 * `work` is FACTORS if the time grows with the cube of the order, and SOLVES if with its square. `arguments`
 * are named by their roles in problem.c; "c:" marks one that only the complex routine has, and "r:" the
 * reverse. An option lists its valid letters, the usual one first. Without "lda", triangles are in packed
 * storage. The row's recipe is NAME_recipe. */
#pragma once

// clang-format off
#define WORKSPACES " work lwork c:unused c:lrwork unused liwork info"
#define SUBSET " lower upper first last unused found values Z ldz"

#define LAPACK_ROUTINES(X) \
    X(getrf, getrf, FACTORS, "m n A lda pivots info") \
    X(getrs, getrs, SOLVES,  "trans=NTC n k A lda pivots B ldb info") \
    X(gesv,  gesv,  FACTORS, "n k A lda pivots B ldb info") \
    X(getri, getri, FACTORS, "n A lda pivots work lwork info") \
    X(gecon, gecon, SOLVES,  "norm=1OI n A lda anorm rcond work unused info") \
    X(potrf, potrf, FACTORS, "uplo=LU n A lda info") \
    X(potrs, potrs, SOLVES,  "uplo=LU n k A lda B ldb info") \
    X(posv,  posv,  FACTORS, "uplo=LU n k A lda B ldb info") \
    X(potri, potri, FACTORS, "uplo=LU n A lda info") \
    X(pocon, pocon, SOLVES,  "uplo=LU n A lda anorm rcond unused unused info") \
    X(trtrs, trtrs, SOLVES,  "uplo=LU trans=NTC diag=NU n k A lda B ldb info") \
    X(trtri, trtri, FACTORS, "uplo=LU diag=NU n A lda info") \
    X(trcon, trcon, SOLVES,  "norm=1OI uplo=LU diag=NU n A lda rcond unused unused info") \
    X(sytrf, sytrf, FACTORS, "uplo=LU n A lda pivots work lwork info") \
    X(sytrs, sytrs, SOLVES,  "uplo=LU n k A lda pivots B ldb info") \
    X(sysv,  sysv,  FACTORS, "uplo=LU n k A lda pivots B ldb work lwork info") \
    X(sycon, sycon, SOLVES,  "uplo=LU n A lda pivots anorm rcond unused r:unused info") \
    X(geqrf, geqrf, FACTORS, "m n A lda tau work lwork info") \
    X(geqp3, geqp3, FACTORS, "m n A lda pivots tau work lwork c:unused info") \
    X(orgqr, ungqr, FACTORS, "m n k A lda tau work lwork info") \
    X(ormqr, unmqr, SOLVES,  "side=LR r:trans=NT c:trans=NC m n k A lda tau B ldb work lwork info") \
    X(gels,  gels,  FACTORS, "r:trans=NT c:trans=NC m n k A lda B ldb work lwork info") \
    X(gelsd, gelsd, FACTORS, "m n k A lda B ldb values cutoff rank work lwork c:unused unused info") \
    X(gelss, gelss, FACTORS, "m n k A lda B ldb values cutoff rank work lwork c:unused info") \
    X(gelsy, gelsy, FACTORS, "m n k A lda B ldb pivots cutoff rank work lwork c:unused info") \
    X(syev,  heev,  FACTORS, "job=VN uplo=LU n A lda values work lwork c:unused info") \
    X(syevd, heevd, FACTORS, "job=VN uplo=LU n A lda values" WORKSPACES) \
    X(syevr, heevr, FACTORS, "job=VN range=AVI uplo=LU n A lda" SUBSET " support" WORKSPACES) \
    X(syevx, heevx, FACTORS, "job=VN range=AVI uplo=LU n A lda" SUBSET " work lwork c:unused unused failed info") \
    X(sygst, hegst, FACTORS, "type uplo=LU n A lda B ldb info") \
    X(sygv,  hegv,  FACTORS, "type job=VN uplo=LU n A lda B ldb values work lwork c:unused info") \
    X(sygvd, hegvd, FACTORS, "type job=VN uplo=LU n A lda B ldb values" WORKSPACES) \
    X(sygvx, hegvx, FACTORS, "type job=VN range=AVI uplo=LU n A lda B ldb" SUBSET \
                             " work lwork c:unused unused failed info") \
    X(pptrf, pptrf, FACTORS, "uplo=LU n A info") \
    X(pptrs, pptrs, SOLVES,  "uplo=LU n k A B ldb info") \
    X(ppsv,  ppsv,  FACTORS, "uplo=LU n k A B ldb info") \
    X(pptri, pptri, FACTORS, "uplo=LU n A info") \
    X(spev,  hpev,  FACTORS, "job=VN uplo=LU n A values Z ldz unused c:unused info") \
    X(spevd, hpevd, FACTORS, "job=VN uplo=LU n A values Z ldz" WORKSPACES) \
    X(spevx, hpevx, FACTORS, "job=VN range=AVI uplo=LU n A" SUBSET " unused c:unused unused failed info") \
    X(spgv,  hpgv,  FACTORS, "type job=VN uplo=LU n A B values Z ldz unused c:unused info") \
    X(spgvd, hpgvd, FACTORS, "type job=VN uplo=LU n A B values Z ldz" WORKSPACES) \
    X(spgvx, hpgvx, FACTORS, "type job=VN range=AVI uplo=LU n A B" SUBSET " unused c:unused unused failed info") \
    X(gesvd, gesvd, FACTORS, "job=SAON right_job=SAON m n A lda values Z ldz V ldv work lwork c:unused info") \
    X(gesdd, gesdd, FACTORS, "job=SAON m n A lda values Z ldz V ldv work lwork c:unused unused info") \
    X(geev,  geev,  FACTORS, "left_job=NV job=VN n A lda values r:imaginary V ldv Z ldz" \
                             " work lwork c:unused info") \
    X(geevx, geevx, FACTORS, "balance=BNPS left_job=NV job=VN sense=NEVB n A lda values r:imaginary V ldv Z ldz" \
                             " ilo ihi scale abnrm unused unused work lwork unused info")

/* R's own variant of LINPACK's QR, which exists in double precision only. */
#define LINPACK_ROUTINES(X) \
    X(qrdc2, qrdc2, FACTORS, "A lda m n cutoff rank tau pivots unused")

/* Rows without work or a recipe, which a report times. A number stands for that many unused arguments. */
#define TIMED_ROUTINES(X) \
    X(gees, gees, "r:12 c:11 lwork r:2 c:3") X(geesx, geesx, "r:15 c:14 lwork r:4 c:3") \
    X(gges, gges, "r:18 c:17 lwork r:2 c:3") X(gges3, gges3, "r:18 c:17 lwork r:2 c:3") \
    X(ggesx, ggesx, "r:21 c:20 lwork r:4 c:5") X(ggev, ggev, "r:15 c:14 lwork r:1 c:2") \
    X(ggev3, ggev3, "r:15 c:14 lwork r:1 c:2") X(ggevx, ggevx, "r:25 c:24 lwork r:3 c:4") \
    X(gehrd, gehrd, "7 lwork 1") X(hseqr, hseqr, "r:12 c:11 lwork 1") X(trevc, trevc, "r:14 c:15") \
    X(trevc3, trevc3, "13 lwork r:1 c:3") X(trsen, trsen, "r:14 c:13 lwork r:3 c:1") \
    X(tgsen, tgsen, "r:21 c:20 lwork 3") X(trsyl, trsyl, "13") X(tgsyl, tgsyl, "19 lwork 2") \
    X(sytrd, hetrd, "8 lwork 1") X(stedc, stedc, "7 lwork r:3 c:5") X(stemr, stemr, "17 lwork 3") \
    X(ormtr, unmtr, "11 lwork 1") X(sbev, hbev, "r:11 c:12") X(sbevd, hbevd, "10 lwork r:3 c:5") \
    X(gebrd, gebrd, "9 lwork 1") X(gesvj, gesvj, "12 lwork r:1 c:3") X(gejsv, gejsv, "16 lwork r:2 c:4") \
    X(gesvdx, gesvdx, "18 lwork r:2 c:3") X(ggsvd3, ggsvd3, "21 lwork r:2 c:3") \
    X(geqrt, geqrt, "9") X(gelqf, gelqf, "6 lwork 1") \
    X(gerqf, gerqf, "6 lwork 1") X(gglse, gglse, "11 lwork 1") \
    X(pstrf, pstrf, "9") X(sytri, sytri, "7") X(gesvx, gesvx, "22") X(posvx, posvx, "20") \
    X(sysvx, sysvx, "17 lwork 2") X(gbtrf, gbtrf, "8") X(gbsv, gbsv, "10") X(pbtrf, pbtrf, "6") \
    X(pbsv, pbsv, "9")
#define TIMED_HERMITIAN_ROUTINES(X) \
    X(, hetrf, "6 lwork 1") X(, hesv, "9 lwork 1") X(, hetri, "7") X(, hesvx, "17 lwork 2")
// clang-format on

#define ALL_ROUTINES(X) LAPACK_ROUTINES(X) LINPACK_ROUTINES(X)

enum work { FACTORS, SOLVES };

enum routine {
#define X(name, ...) ROUTINE_##name,
    ALL_ROUTINES(X)
#undef X
        ROUTINE_COUNT
};
