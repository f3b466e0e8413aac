/* Every ScaLAPACK routine that can be gathered. The exports, the decoding of arguments, the names in reports
 * and `ulms explain` all come from these rows:
 *
 *   X(real name, complex name, local routine, arguments)
 *
 * `arguments` are named by their roles in signature.c; "c:" marks one that only the complex routine has, and
 * "r:" the reverse. An option lists its valid letters, the usual one first. A matrix stands for its four
 * arguments, and says whether it is read (i) and written (o), and whether only a triangle is (t). */
#pragma once

// clang-format off
#define EIGEN_WORK " work lwork c:rwork c:lrwork"
#define INTEGER_WORK " iwork liwork"
#define BOUNDS " lower upper first last"
#define EXPERT BOUNDS " tolerance found computed values unused C=o" EIGEN_WORK INTEGER_WORK " failed clusters gaps info"

#define DISTRIBUTED_SOLVERS(X) \
    X(syevd, heevd, ROUTINE_syevd, "job=V uplo=LU n A=it values C=o" EIGEN_WORK INTEGER_WORK " info") \
    X(syev,  heev,  ROUTINE_syev,  "job=VN uplo=LU n A=it values C=o" EIGEN_WORK " info") \
    X(syevx, heevx, ROUTINE_syevx, "job=VN range=AVI uplo=LU n A=it" EXPERT) \
    X(syevr, heevr, ROUTINE_syevr, "job=VN range=AVI uplo=LU n A=it" BOUNDS " found computed values C=o" \
                                   EIGEN_WORK INTEGER_WORK " info") \
    X(sygvx, hegvx, ROUTINE_sygvx, "type job=VN range=AVI uplo=LU n A=it B=iot" EXPERT) \
    X(sygst, hegst, ROUTINE_sygst, "type uplo=LU n A=iot B=it scale info") \
    X(syngst, hengst, ROUTINE_sygst, "type uplo=LU n A=iot B=it scale work lwork info") \
    X(potrf, potrf, ROUTINE_potrf, "uplo=LU n A=iot info") \
    X(potrs, potrs, ROUTINE_potrs, "uplo=LU n k A=it B=io info") \
    X(posv,  posv,  ROUTINE_posv,  "uplo=LU n k A=iot B=io info") \
    X(potri, potri, ROUTINE_potri, "uplo=LU n A=iot info") \
    X(trtri, trtri, ROUTINE_trtri, "uplo=LU diag=NU n A=iot info") \
    X(getrf, getrf, ROUTINE_getrf, "m n A=io pivots=o info") \
    X(getrs, getrs, ROUTINE_getrs, "trans=NTC n k A=i pivots=i B=io info") \
    X(gesv,  gesv,  ROUTINE_gesv,  "n k A=io pivots=o B=io info") \
    X(getri, getri, ROUTINE_getri, "n A=io pivots=i work lwork" INTEGER_WORK " info")

/* An output with a beta is read only if that is not zero. */
#define DISTRIBUTED_PRODUCTS(X) \
    X(gemm,  gemm,  FAMILY_GEMM,  "trans=NTC trans_b=NTC m n k alpha A=i B=i beta C=io") \
    X(symm,  symm,  FAMILY_SYMM,  "side=LR uplo=LU m n alpha A=it B=i beta C=io") \
    X(syrk,  syrk,  FAMILY_SYRK,  "uplo=LU r:trans=NTC c:trans=NT n k alpha A=i beta C=iot") \
    X(syr2k, syr2k, FAMILY_SYR2K, "uplo=LU r:trans=NTC c:trans=NT n k alpha A=i B=i beta C=iot") \
    X(trmm,  trmm,  FAMILY_TRMM,  "side=LR uplo=LU trans=NTC diag=NU m n alpha A=it C=io") \
    X(trsm,  trsm,  FAMILY_TRSM,  "side=LR uplo=LU trans=NTC diag=NU m n alpha A=it C=io")

/* These exist for complex numbers only. */
#define HERMITIAN_PRODUCTS(X) \
    X(hemm,  hemm,  FAMILY_HEMM,  "side=LR uplo=LU m n alpha A=it B=i beta C=io") \
    X(herk,  herk,  FAMILY_HERK,  "uplo=LU trans=NC n k alpha A=i beta C=iot") \
    X(her2k, her2k, FAMILY_HER2K, "uplo=LU trans=NC n k alpha A=i B=i beta C=iot")
// clang-format on

enum distributed_routine {
#define X(name, ...) DISTRIBUTED_##name,
    DISTRIBUTED_SOLVERS(X) DISTRIBUTED_PRODUCTS(X) HERMITIAN_PRODUCTS(X)
#undef X
        DISTRIBUTED_COUNT
};
