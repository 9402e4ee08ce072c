/* Chebyshev polynomials, whose moments stand in for many levels. */
#ifndef FS_CHEBYSHEV_H
#define FS_CHEBYSHEV_H

#include "numerics/portable.h"

/* Sets terms[k] = factor * T_k(x) for k < count, which is at least 8. From there on,
 * T_k = 2 T_4 T_(k-4) - T_(k-8) gives four chains that run side by side. */
FS_INLINE void fs_chebyshev_terms(double x, double factor, int count, double *terms) {
  const double second = 2 * x * x - 1;
  const double twice_fourth = 4 * second * second - 2;
  terms[0] = factor;
  terms[1] = factor * x;
  FS_UNROLL
  for (int k = 2; k < 8; k++) terms[k] = 2 * x * terms[k - 1] - terms[k - 2];
  for (int k = 8; k < count; k++) terms[k] = twice_fourth * terms[k - 4] - terms[k - 8];
}

#endif
