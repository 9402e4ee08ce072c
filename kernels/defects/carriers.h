/* A host's electrons and holes, as logarithms, so that no gap is too wide for them.
 *
 * With u = exp(-distance from the band edge / kT) and y = exp(eta), one side holds y * sum w u / (1 + y u).
 * In Chebyshev polynomials of u that is a power series whose coefficients do not depend on mu. So a host is
 * read once for each kT, and again only where mu is more than FS_SERIES_REACH kT into a band. */
#ifndef FS_CARRIERS_H
#define FS_CARRIERS_H

#include "defects/table.h"
#include "numerics/elementary.h"

/* At eta = 2 the terms fall by 0.487 each. Levels with u under FS_FAR need only two powers of u. */
enum { FS_MOMENTS = 48, FS_FAR_FIRST = FS_MOMENTS, FS_FAR_SECOND, FS_SERIES_SUMS, FS_SERIES_REACH = 2 };
#define FS_FAR 1e-9

typedef enum { FS_SUM_FILLING, FS_SUM_SERIES, FS_SUM_CARRIERS } fs_host_sum;

/* A sum over the levels on one side of the neutral Fermi level: +1 for electrons, -1 for holes. */
typedef struct {
  double side, edge;
  double share; /* of a level right at the edge: less than 1 only in a metal */
  double beta, eta;
} fs_side;

/* The logarithm of an amount, and its slope in mu / kT. */
typedef struct {
  double log, slope;
} fs_amount;

FS_CONSTANT int fs_host_sums(fs_host_sum kind) {
  return kind == FS_SUM_SERIES ? FS_SERIES_SUMS : 3;
}

/* T_(k+4) = 2 T_4 T_k - T_(k-4) gives four chains that run side by side. */
FS_INLINE void fs_add_moments(double u, double w, double *sums) {
  const double x = 2 * u - 1, square = 2 * x * x - 1, twice_fourth = 4 * square * square - 2;
  double t[FS_MOMENTS] = {w * u, w * u * x};
  FS_UNROLL
  for (int k = 2; k < 8; k++) t[k] = 2 * x * t[k - 1] - t[k - 2];
  for (int k = 8; k < FS_MOMENTS; k++) t[k] = twice_fourth * t[k - 4] - t[k - 8];
  for (int k = 0; k < FS_MOMENTS; k++) sums[k] += t[k];
}

/* Sums 0 and 1 of the other two kinds are one number, with its rounding errors. A filling is the weight on
 * the side and at the edge; carriers come with their slope. */
FS_INLINE void fs_add_host_level(fs_host_sum kind, const fs_side *side, double e, double w, double *sums) {
  const double distance = side->side * (e - side->edge);
  if (!(distance >= 0) || w == 0) return;
  if (kind == FS_SUM_FILLING && distance > 0) fs_accumulate(sums, w);
  if (kind == FS_SUM_FILLING && distance == 0) sums[2] += w;
  if (kind == FS_SUM_FILLING) return;
  const double x = distance * side->beta - side->eta, u = fs_decay(fabs(x), 0);
  if (distance == 0) w *= side->share;
  if (kind == FS_SUM_CARRIERS) {
    const double ratio = 1 / (1 + u);
    fs_accumulate(sums, w * (x > 0 ? u * ratio : ratio));
    sums[2] += w * u * ratio * ratio;
  } else if (u < FS_FAR) {
    sums[FS_FAR_FIRST] += w * u;
    sums[FS_FAR_SECOND] += w * u * u;
  } else {
    fs_add_moments(u, w, sums);
  }
}

/* 1 / (1 + y u) = (1 + 2 sum (-r)^k T_k(2 u - 1)) / sqrt(1 + y), where r = y / (1 + sqrt(1 + y))^2. */
FS_INLINE fs_amount fs_carriers_from_series(const double *sums, double eta) {
  const double y = exp(eta), root = sqrt(1 + y), r = -y / ((1 + root) * (1 + root));
  double value = 0, slope = 0;
  for (int k = eta > 0 ? FS_MOMENTS - 1 : 1 + (int)(37 / (1.38 - eta)); k > 0; k--) {
    value = (value + 2 * sums[k]) * r;
    slope = (slope + 2 * k * sums[k]) * r;
  }
  value = (value + sums[0]) / root;
  slope = (slope - 0.5 * y * value) / (1 + y) - y * sums[FS_FAR_SECOND];
  value += sums[FS_FAR_FIRST] - y * sums[FS_FAR_SECOND];
  const fs_amount amount = {value > 0 ? eta + log(value) : -FS_INFINITY, value > 0 ? 1 + slope / value : 0};
  return amount;
}

#endif
