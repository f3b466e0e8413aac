/* The routines of levels 1 and 2 that always go to the caller's own library. xerbla is not exported:
 * programs define their own. */
#include "interpose/entry/entry.h"

#define FORTRAN(name) EXPORT_FORWARDED(SPELLING_FORTRAN, , _, name)
#define CBLAS(name) EXPORT_FORWARDED(SPELLING_CBLAS, cblas_, , name)
#define BOTH(name) FORTRAN(name) CBLAS(name)
#define REAL(name) BOTH(s##name) BOTH(d##name)
#define COMPLEX(name) BOTH(c##name) BOTH(z##name)
#define ALL(name) REAL(name) COMPLEX(name)

// clang-format off
/* Level 1 */
ALL(rotg) ALL(swap)
REAL(rot) REAL(rotm) REAL(rotmg) REAL(asum) REAL(cabs1)
BOTH(csrot) BOTH(zdrot) BOTH(sdsdot) BOTH(dsdot)
BOTH(scasum) BOTH(dzasum)
BOTH(isamax) BOTH(idamax) BOTH(icamax) BOTH(izamax)

/* Level 2 */
ALL(gbmv) ALL(tbmv) ALL(tpmv) ALL(tbsv) ALL(tpsv)
REAL(sbmv) REAL(spmv) REAL(ger) REAL(syr) REAL(spr) REAL(syr2) REAL(spr2)
COMPLEX(hbmv) COMPLEX(hpmv) COMPLEX(geru) COMPLEX(gerc)
COMPLEX(her) COMPLEX(hpr) COMPLEX(her2) COMPLEX(hpr2)
    // clang-format on
