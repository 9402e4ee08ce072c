/* The smearing functions at one level, accurate however far out in a tail it lies.
 *
 * A level's *tail* is its occupation f if it lies above the smearing's centre, and 1 - f if it lies below. A
 * tail is an exponential *decay* times a *ratio* that varies slowly. Each is a function of its own, so that a
 * CPU can take it in a loop of its own: one level's whole chain is more than a core can overlap with others.
 */
#ifndef FS_SMEARING_H
#define FS_SMEARING_H

#include "numerics/elementary.h"
#include "numerics/method.h"

/* Where the smearing is centred: at anchor + offset, which need not be a double. */
typedef struct {
  double anchor, offset;
  double beta; /* 1 / kT */
} fs_centre;

/* In a wide gap every tail underflows. So a pass may divide them all by the decay at `depth` from the centre,
 * which no level is nearer than, and multiply them by 2^lift. Multiplying by `undo` gives the true ones. */
typedef struct {
  double depth, undo;
  int lift;
} fs_tail_scale;

/* How full a level is, and how empty. Each is accurate however small. */
typedef struct {
  double filled, vacant;
} fs_occupancy;

typedef struct {
  double tail;
  double density;   /* df/dmu, times kT */
  double curvature; /* the density's derivative, likewise */
  double entropy;
} fs_smeared;

FS_INLINE fs_tail_scale fs_unscaled(void) {
  const fs_tail_scale scale = {.depth = 0, .undo = 1, .lift = 0};
  return scale;
}

FS_INLINE fs_occupancy fs_occupancy_of(double filled, double vacant) {
  const fs_occupancy occupancy = {.filled = filled, .vacant = vacant};
  return occupancy;
}

/* Call function(family, ...) with the family as a constant, so that each gets a loop of its own. The first is
 * for a family that is not FS_UNSMEARED. */
#define FS_WITH_SMEARED_FAMILY(family, function, ...)                                                        \
  switch (family) {                                                                                          \
  case FS_FERMI: function(FS_FERMI, __VA_ARGS__); break;                                                     \
  case FS_GAUSS: function(FS_GAUSS, __VA_ARGS__); break;                                                     \
  case FS_FEW_TERMS: function(FS_FEW_TERMS, __VA_ARGS__); break;                                             \
  default: function(FS_MANY_TERMS, __VA_ARGS__); break;                                                      \
  }
#define FS_WITH_FAMILY(family, function, ...)                                                                \
  if ((family) == FS_UNSMEARED)                                                                              \
    function(FS_UNSMEARED, __VA_ARGS__);                                                                     \
  else                                                                                                       \
    FS_WITH_SMEARED_FAMILY(family, function, __VA_ARGS__)

/* How many terms of the Hermite series a family's loop sums. */
FS_CONSTANT int fs_series_terms(fs_family family) {
  switch (family) {
  case FS_FEW_TERMS: return 4;
  case FS_MANY_TERMS: return FS_MAX_TERMS;
  default: return 0;
  }
}

/* Only Methfessel-Paxton has many terms, and its even ones are 0. */
FS_CONSTANT bool fs_has_term(fs_family family, int j) {
  return family != FS_MANY_TERMS || j % 2 == 1;
}

/* What the series adds to the count's k-th derivative. hermite[j] is H_j(u) e^(-u^2) / sqrt(pi), or a sum of
 * that over levels. Each derivative raises the index of every Hermite polynomial by one. */
FS_INLINE double fs_derivative_of_series(fs_family family, const fs_method *method, const double *hermite,
                                         int k) {
  double derivative = k > 0 ? hermite[k - 1] : 0.0;
  FS_UNROLL
  for (int j = 0; j < fs_series_terms(family); j++)
    if (fs_has_term(family, j)) derivative += method->occupation[j] * hermite[j + k];
  return derivative;
}

/* A level's *distance*: its energy above the centre. */
FS_INLINE double fs_distance_from(const fs_centre *centre, double level) {
  return (level - centre->anchor) - centre->offset;
}

/* A positive energy in units of kT, capped where H_18 of it still fits a double. So far out, rounding a level
 * moves it by more than anything that the cap changes. */
FS_INLINE double fs_in_kT(double energy, double beta) {
  return fs_capped_above(energy * beta, 1e9);
}

/* The exponent of the decay at `away` from the centre, less that at `depth`. Subtracting before scaling makes
 * it exactly 0 at the level that set the depth. */
FS_INLINE double fs_tail_exponent(fs_family family, double away, double depth, double beta) {
  const double further = (away - depth) * beta;
  if (family == FS_FERMI) return further;
  return further * (fs_in_kT(away, beta) + fs_in_kT(depth, beta));
}

/* e^-|x| for Fermi-Dirac and else e^-x^2, scaled. The step function has no use for it, nor for the ratio. */
FS_INLINE double fs_tail_decay(fs_family family, double distance, double beta, fs_tail_scale scale) {
  if (family == FS_UNSMEARED) return 0;
  return fs_decay(fs_tail_exponent(family, fabs(distance), scale.depth, beta), scale.lift);
}

/* The tail over the decay, for Fermi-Dirac and else for the Gaussian. */
FS_INLINE double fs_tail_ratio(fs_family family, double distance, double beta, double decay,
                               fs_tail_scale scale) {
  if (family == FS_UNSMEARED) return 0;
  if (family == FS_FERMI) return fs_reciprocal(1.0 + decay * scale.undo);
  return fs_scaled_erfc(fs_in_kT(fabs(distance), beta));
}

/* With t the tail, the entropy is -t ln t - (1 - t) ln(1 - t), which is t |x| - ln(1 - t). */
FS_INLINE fs_smeared fs_smear_fermi_dirac(double distance, double beta, double decay, double ratio) {
  fs_smeared smeared;
  smeared.tail = decay * ratio;
  smeared.density = smeared.tail * ratio;
  smeared.curvature = smeared.density * copysign(2 * ratio - 1, distance);
  smeared.entropy = (fs_log_ratio(smeared.tail) + fs_in_kT(fabs(distance), beta)) * smeared.tail;
  return smeared;
}

/* The series of fs_method. Each derivative in mu raises the index of every Hermite polynomial by one. */
FS_INLINE fs_smeared fs_smear_hermite(fs_family family, const fs_method *method, double distance, double beta,
                                      double decay, double ratio) {
  const double u = copysign(fs_in_kT(fabs(distance), beta), distance);
  double lowest = 1;                     /* H_j */
  double middle = 2 * u;                 /* H_(j+1) */
  double highest = 2 * u * middle - 2.0; /* H_(j+2) */
  double series = 0;
  double density = 1;
  double curvature = middle;
  double entropy = family == FS_GAUSS ? 0.5 : method->entropy[0];
  FS_UNROLL
  for (int j = 0; j < fs_series_terms(family); j++) {
    const double next = 2 * u * highest - 2.0 * (j + 2) * middle;
    if (fs_has_term(family, j)) {
      series += method->occupation[j] * lowest;
      density += method->occupation[j] * middle;
      curvature += method->occupation[j] * highest;
      entropy += method->entropy[j + 1] * middle;
    }
    lowest = middle;
    middle = highest;
    highest = next;
  }
  if (family != FS_GAUSS) ratio += copysign(FS_INVERSE_SQRT_PI, distance) * series;
  fs_smeared smeared;
  smeared.tail = decay * ratio;
  smeared.density = decay * FS_INVERSE_SQRT_PI * density;
  smeared.curvature = decay * FS_INVERSE_SQRT_PI * curvature;
  smeared.entropy = decay * FS_INVERSE_SQRT_PI * entropy;
  return smeared;
}

/* All of a level's functions, on the scale of its decay. The family is not FS_UNSMEARED. */
FS_INLINE fs_smeared fs_smear(fs_family family, const fs_method *method, double distance, double beta,
                              double decay, double ratio) {
  if (family == FS_FERMI) return fs_smear_fermi_dirac(distance, beta, decay, ratio);
  return fs_smear_hermite(family, method, distance, beta, decay, ratio);
}

/* The occupancy of a level with that unscaled tail. */
FS_INLINE fs_occupancy fs_occupancy_from_tail(double distance, double tail) {
  const bool below = fs_is_negative(distance);
  return fs_occupancy_of(below ? 1.0 - tail : tail, below ? tail : 1.0 - tail);
}

/* The occupancy of a level at kT = 0. One right at mu has `at_mu`. */
FS_INLINE fs_occupancy fs_step_occupancy(double distance, fs_occupancy at_mu) {
  const double filled = distance < 0 ? 1.0 : 0.0;
  const double vacant = distance < 0 ? 0.0 : 1.0;
  return fs_occupancy_of(distance == 0 ? at_mu.filled : filled, distance == 0 ? at_mu.vacant : vacant);
}

#endif
