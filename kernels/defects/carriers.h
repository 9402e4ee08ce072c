/* A host's electrons and holes, as logarithms, so that no gap is too wide for them.
 *
 * Let u = exp(-a level's distance from the band edge / kT), let eta be how many kT mu lies inside the band,
 * and let y = exp(eta). Then one side holds y * sum w u / (1 + y u). In Chebyshev polynomials of u that is a
 * power series whose coefficients do not depend on mu. So a host is read once for each kT, and again only
 * where eta is over FS_SERIES_REACH. */
#ifndef FS_CARRIERS_H
#define FS_CARRIERS_H

#include "defects/table.h"
#include "numerics/chebyshev.h"
#include "numerics/elementary.h"

/* At eta = 2 the terms fall by 0.487 each, and so 48 of them to 1e-15. */
enum { FS_SERIES_REACH = 2, FS_MOMENTS = 48 };

/* A level whose u is under this needs only two powers of u: the third is under 1e-16 of the first. */
#define FS_FAR 1e-9

/* The three sums over one side of a host, and their entries. A pair is one number, with its rounding errors.
 */
typedef enum { FS_SUM_FILLING, FS_SUM_SERIES, FS_SUM_CARRIERS } fs_host_sum;
enum { FS_FILLING_PAIR = 0, FS_FILLING_AT_EDGE = 2 }; /* the weight beyond the edge, and right at it */
enum { FS_FAR_FIRST = FS_MOMENTS, FS_FAR_SECOND, FS_SERIES_SUMS }; /* after the moments */
enum { FS_CARRIERS_PAIR = 0, FS_CARRIERS_SLOPE = 2 };

enum { FS_ELECTRON_SIDE, FS_HOLE_SIDE, FS_SIDES };

/* The levels on one side of the neutral Fermi level. */
typedef struct {
  double sign; /* +1 for electrons and -1 for holes */
  double edge;
  double part_at_edge; /* of a level right there, that belongs to this side; less than 1 only in a metal */
  double beta, eta;
} fs_side;

/* The logarithm of an amount, and that logarithm's slope in mu / kT. */
typedef struct {
  double log, slope;
} fs_amount;

FS_INLINE fs_amount fs_amount_of(double log, double slope) {
  const fs_amount amount = {.log = log, .slope = slope};
  return amount;
}

FS_CONSTANT int fs_host_sums(fs_host_sum kind) {
  return kind == FS_SUM_SERIES ? FS_SERIES_SUMS : 3;
}

FS_INLINE void fs_add_to_series(double u, double weight, double *sums) {
  if (u < FS_FAR) {
    sums[FS_FAR_FIRST] += weight * u;
    sums[FS_FAR_SECOND] += weight * u * u;
    return;
  }
  double terms[FS_MOMENTS];
  fs_chebyshev_terms(2 * u - 1, weight * u, FS_MOMENTS, terms);
  for (int k = 0; k < FS_MOMENTS; k++) sums[k] += terms[k];
}

/* Adds a level, if it is on that side. The series is summed with eta = 0. */
FS_INLINE void fs_add_host_level(fs_host_sum kind, const fs_side *side, double level, double weight,
                                 double *sums) {
  const double distance = side->sign * (level - side->edge);
  if (!(distance >= 0) || weight == 0) return;
  if (kind == FS_SUM_FILLING) {
    if (distance > 0)
      fs_accumulate(sums + FS_FILLING_PAIR, weight);
    else
      sums[FS_FILLING_AT_EDGE] += weight;
    return;
  }
  const double x = distance * side->beta - side->eta;
  const double decay = fs_decay(fabs(x), 0);
  if (distance == 0) weight *= side->part_at_edge;
  if (kind == FS_SUM_SERIES) {
    fs_add_to_series(decay, weight, sums);
    return;
  }
  const double ratio = 1 / (1 + decay);
  fs_accumulate(sums + FS_CARRIERS_PAIR, weight * (x > 0 ? decay * ratio : ratio));
  sums[FS_CARRIERS_SLOPE] += weight * decay * ratio * ratio;
}

/* 1 / (1 + y u) = (1 + 2 sum r^k T_k(2 u - 1)) / sqrt(1 + y), where r = -y / (1 + sqrt(1 + y))^2. The slope
 * is in eta. For eta <= 0, |r| is under y / 4, so 37 / (ln 4 - eta) terms reach e^-37, or 1e-16. */
FS_INLINE fs_amount fs_carriers_from_series(const double *sums, double eta) {
  const double y = exp(eta);
  const double root = sqrt(1 + y);
  const double r = -y / ((1 + root) * (1 + root));
  const int last_term = eta > 0 ? FS_MOMENTS - 1 : 1 + (int)(37 / (1.38 - eta));
  double value = 0;
  double slope = 0;
  for (int k = last_term; k > 0; k--) {
    value = (value + 2 * sums[k]) * r;
    slope = (slope + 2 * k * sums[k]) * r;
  }
  value = (value + sums[0]) / root;
  slope = (slope - 0.5 * y * value) / (1 + y) - y * sums[FS_FAR_SECOND];
  value += sums[FS_FAR_FIRST] - y * sums[FS_FAR_SECOND];
  if (!(value > 0)) return fs_amount_of(-FS_INFINITY, 0);
  return fs_amount_of(eta + log(value), 1 + slope / value);
}

#endif
