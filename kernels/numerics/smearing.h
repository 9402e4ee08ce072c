/* The smearing functions at one level, accurate however far out in a tail it lies. */
#ifndef FS_SMEARING_H
#define FS_SMEARING_H

#include "numerics/elementary.h"
#include "numerics/method.h"

typedef struct {
  double tail;      /* f of a level above the centre, 1 - f of one below */
  double density;   /* df/dmu, in units of kT */
  double curvature; /* the density's derivative; only for the Hermite families */
  double entropy;
} fs_smeared;

FS_CONSTANT int fs_series_terms(fs_family family) {
  return family == FS_MANY_TERMS ? FS_MAX_TERMS : family == FS_FEW_TERMS ? 4 : 0;
}

/* The exponent of the tail at `distance` from the centre, less that at `depth`. Subtracting before scaling
 * makes it exactly 0 at the level that set `depth`. */
FS_INLINE double fs_tail_exponent(fs_family family, double distance, double depth, double beta) {
  double further = fs_min((distance - depth) * beta, 1e150);
  return family == FS_FERMI ? further : further * fs_min((distance + depth) * beta, 1e150);
}

/* The smearing at energy `d` above its centre, divided by the exponential factor at distance `depth` <= |d|,
 * so that tails which would underflow can still be compared. It is also multiplied by 2^lift. */
FS_INLINE fs_smeared fs_smear(fs_family family, const fs_method *method, double d, double depth, double beta,
                              int lift) {
  double a = fs_min(fabs(d) * beta, 1e150);
  double y = fs_decay(fs_tail_exponent(family, fabs(d), depth, beta), lift);
  fs_smeared out;
  if (family == FS_FERMI) {
    double r =
        fs_reciprocal(1.0 + y * fs_power_of_two(-lift) * (depth > 0 ? fs_decay(depth * beta, 0) : 1.0));
    out.tail = y * r;
    out.density = out.tail * r;
    out.curvature = 0;
    out.entropy = (fs_log_ratio(out.tail) + a) * out.tail;
    return out;
  }
  double u = copysign(fs_min(a, 1e9), d); /* H_17 of it must not overflow */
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
  out.tail = y * (fs_scaled_erfc(a) + (d < 0 ? -FS_INVERSE_SQRT_PI : FS_INVERSE_SQRT_PI) * series);
  out.density = y * FS_INVERSE_SQRT_PI * density;
  out.curvature = y * FS_INVERSE_SQRT_PI * curvature;
  out.entropy = y * FS_INVERSE_SQRT_PI * entropy;
  return out;
}

#endif
