/* The smearing functions at one level, accurate however far out in a tail it lies. */
#ifndef FS_SMEARING_H
#define FS_SMEARING_H

#include "numerics/elementary.h"
#include "numerics/method.h"

typedef struct {
  double tail;      /* f of a level above the centre, 1 - f of one below */
  double density;   /* df/dmu, in units of kT */
  double curvature; /* the density's derivative */
  double entropy;
} fs_smeared;

FS_CONSTANT int fs_series_terms(fs_family family) {
  return family == FS_MANY_TERMS ? FS_MAX_TERMS : family == FS_FEW_TERMS ? 4 : 0;
}

/* A distance in units of kT, capped where H_17 of it still fits a double. So far out, rounding a level moves
 * it by more than anything that the cap changes. */
FS_INLINE double fs_in_kT(double distance, double beta) {
  return fs_capped_above(distance * beta, 1e9);
}

/* The exponent of the tail at `distance` from the centre, less that at `depth`. Subtracting before scaling
 * makes it exactly 0 at the level that set `depth`. */
FS_INLINE double fs_tail_exponent(fs_family family, double distance, double depth, double beta) {
  double further = (distance - depth) * beta;
  return family == FS_FERMI ? further : further * (fs_in_kT(distance, beta) + fs_in_kT(depth, beta));
}

/* A tail is its exponential `decay` times a `ratio` that varies slowly. Each is a step of its own, so that a
 * CPU can take it in a loop of its own: one level's whole chain is more than a core can overlap with others.
 *
 * The decay at energy `d` above the centre is divided by that at distance `depth` <= |d|, so that tails which
 * would underflow can still be compared. It is also multiplied by 2^lift. `unscale` undoes both. */
FS_INLINE double fs_tail_decay(fs_family family, double d, double beta, double depth, int lift) {
  return fs_decay(fs_tail_exponent(family, fabs(d), depth, beta), lift);
}

FS_INLINE double fs_tail_ratio(fs_family family, double d, double beta, double decay, double unscale) {
  return family == FS_FERMI ? fs_reciprocal(1.0 + decay * unscale) : fs_scaled_erfc(fs_in_kT(fabs(d), beta));
}

/* y and r are the decay and the ratio. */
FS_INLINE fs_smeared fs_smear(fs_family family, const fs_method *method, double d, double beta, double y,
                              double r) {
  double a = fs_in_kT(fabs(d), beta);
  fs_smeared out;
  if (family == FS_FERMI) {
    out.tail = y * r;
    out.density = out.tail * r;
    out.curvature = out.density * copysign(2 * r - 1, d);
    out.entropy = (fs_log_ratio(out.tail) + a) * out.tail;
    return out;
  }
  double u = copysign(a, d);
  double previous = 1, hermite = 2 * u;
  double series = 0, density = 1, curvature = hermite,
         entropy = family == FS_GAUSS ? 0.5 : method->entropy[0];
  FS_UNROLL
  for (int j = 0; j < fs_series_terms(family); j++) {
    double next = 2 * u * hermite - 2.0 * (j + 1) * previous;
    series += method->occupation[j] * previous;
    density += method->occupation[j] * hermite;
    curvature += method->occupation[j] * next;
    entropy += method->entropy[j + 1] * hermite;
    previous = hermite;
    hermite = next;
  }
  out.tail = y * (r + (family == FS_GAUSS ? -0.0 : copysign(FS_INVERSE_SQRT_PI, d) * series));
  out.density = y * FS_INVERSE_SQRT_PI * density;
  out.curvature = y * FS_INVERSE_SQRT_PI * curvature;
  out.entropy = y * FS_INVERSE_SQRT_PI * entropy;
  return out;
}

#endif
