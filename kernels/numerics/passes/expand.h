/* The pass that sums all that a Taylor series of the count, the energy and the entropy needs. A system
 * without weights is summed with weight 1. */
#ifndef FS_PASSES_EXPAND_H
#define FS_PASSES_EXPAND_H

#include "numerics/passes/tails.h"

typedef struct {
  fs_family family; /* any but FS_UNSMEARED */
  fs_centre centre; /* Fermi-Dirac's has no offset */
  double reach;     /* no level counts as further away, and padding lies this far above */
} fs_expand_pass;

/* D is a level's distance, and here a tail has its sign. For the functions, see fs_smeared. */
enum {
  FS_EXPAND_NEAREST,  /* a bound on the least |D| */
  FS_EXPAND_LIGHTEST, /* a bound on the least weight that is not 0; both may be infinite without weights */
  FS_EXPAND_MINIMA,
  FS_EXPAND_BELOW = FS_EXPAND_MINIMA, /* the weight below the centre */
  FS_EXPAND_ENERGY_BELOW,             /* not finite if any level is not */
  FS_EXPAND_TAIL,
  FS_EXPAND_DENSITY,
  FS_EXPAND_CURVATURE,
  FS_EXPAND_THIRD, /* the curvature's derivative */
  FS_EXPAND_D_TAIL,
  FS_EXPAND_D_DENSITY,
  FS_EXPAND_D_CURVATURE,
  FS_EXPAND_D_THIRD, /* Fermi-Dirac does without it, and leaves 0 */
  FS_EXPAND_ENTROPY,
  FS_EXPAND_SUMS
};

FS_STEP void fs_run_expand(fs_spectrum *spectrum, int source, const fs_expand_pass *pass, double *sums);

/* A pass's reach, at which the decay is e^-600. */
FS_INLINE double fs_expansion_reach(fs_family family, double kT) {
  return (family == FS_FERMI ? 600 : 24.5) * kT;
}

FS_INLINE void fs_note_nearest_and_lightest(double distance, double weight, double *sums) {
  const double weight_if_present = fs_is_zero(weight) ? FS_INFINITY : weight;
  FS_SUM(FS_EXPAND_NEAREST) = fs_rough_nearest(FS_SUM(FS_EXPAND_NEAREST), distance);
  FS_SUM(FS_EXPAND_LIGHTEST) = fs_rough_min(FS_SUM(FS_EXPAND_LIGHTEST), weight_if_present);
}

/* A level of weight 0 is moved to where it does no harm. `weighted` is a constant, here and below. */
FS_INLINE double fs_expanded_level(bool weighted, const fs_expand_pass *pass, double level, double weight) {
  return weighted ? fs_rough_replace(level, fs_is_zero(weight), pass->centre.anchor + pass->reach) : level;
}

/* Of an fs_expanded_level. `family` is the pass's, as a constant, here and below. */
FS_INLINE double fs_expanded_distance(fs_family family, const fs_expand_pass *pass, double level) {
  const double distance =
      family == FS_FERMI ? level - pass->centre.anchor : fs_distance_from(&pass->centre, level);
  return fs_capped(distance, pass->reach);
}

/* Fermi-Dirac's tail at such a distance. The reach makes any other cap needless. */
FS_INLINE fs_fraction fs_expanded_tail(const fs_expand_pass *pass, double distance) {
  return fs_logistic(fabs(distance) * (pass->centre.beta * -FS_LOG2E));
}

/* Fermi-Dirac is so cheap that each operation shows in the time. So some sums hold something simpler until
 * fs_finish_fermi_dirac_expansion. With g the density and h = 1/2 - f, the curvatures have g h, and the third
 * derivative has g h^2. The entropy has only its terms -ln(1 - tail).
 *
 * Without weights, those logarithms wait too: the sum is the product of all 1 - tail. A lane starts it with
 * fs_start_product, and ends it with fs_take_logarithm_of_product.
 *
 * It takes an fs_expanded_level, with its distance d and its tail. The weight of a node may be negative. */
FS_INLINE void fs_add_tail_to_expansion(bool weighted, double level, double weight, double d,
                                        fs_fraction size_of_tail, double *sums) {
  if (!weighted) weight = 1;
  const double tail = copysign(size_of_tail.numerator * fs_reciprocal(size_of_tail.denominator), d);
  const double below = fs_is_under_zero(tail) ? weight : 0.0;
  const double size_of_h = 0.5 - fabs(tail);
  const double weighted_tail = weight * tail;
  const double signed_g = weighted_tail - weighted_tail * fabs(tail);
  const double weighted_g = fs_without_sign_of(signed_g, d);
  const double weighted_gh = signed_g * size_of_h;
  FS_SUM(FS_EXPAND_BELOW) += below;
  FS_SUM(FS_EXPAND_ENERGY_BELOW) += below * level;
  FS_SUM(FS_EXPAND_TAIL) += weighted_tail;
  FS_SUM(FS_EXPAND_DENSITY) += weighted_g;
  FS_SUM(FS_EXPAND_CURVATURE) += weighted_gh;
  FS_SUM(FS_EXPAND_THIRD) += fs_without_sign_of(weighted_gh, d) * size_of_h;
  FS_SUM(FS_EXPAND_D_TAIL) += d * weighted_tail;
  FS_SUM(FS_EXPAND_D_DENSITY) += d * weighted_g;
  FS_SUM(FS_EXPAND_D_CURVATURE) += d * weighted_gh;
  if (weighted) {
    fs_note_nearest_and_lightest(d, weight, sums);
    FS_SUM(FS_EXPAND_ENTROPY) += fs_without_sign_of(weighted_tail, d) * fs_lean_log_ratio(fabs(tail));
  } else {
    FS_SUM(FS_EXPAND_ENTROPY) -= FS_SUM(FS_EXPAND_ENTROPY) * fabs(tail);
  }
}

/* The same in one go. */
FS_INLINE void fs_add_to_fermi_dirac_expansion(bool weighted, const fs_expand_pass *pass, double level,
                                               double weight, double *sums) {
  level = fs_expanded_level(weighted, pass, level, weight);
  const double distance = fs_expanded_distance(FS_FERMI, pass, level);
  fs_add_tail_to_expansion(weighted, level, weight, distance, fs_expanded_tail(pass, distance), sums);
}

FS_INLINE void fs_start_product(double *sums) {
  FS_SUM(FS_EXPAND_ENTROPY) = 1;
}

/* The product can underflow only after 1,000 levels, and the series then declines. */
FS_INLINE void fs_take_logarithm_of_product(double *sums) {
  const double product = FS_SUM(FS_EXPAND_ENTROPY);
  FS_SUM(FS_EXPAND_ENTROPY) = product >= DBL_MIN ? -log(product) : FS_INFINITY;
}

/* For each lane, before the lanes are joined. The curvature is 2 g h, and the third derivative g (6 h^2 -
 * 1/2). */
FS_INLINE void fs_finish_fermi_dirac_expansion(const fs_expand_pass *pass, double *sums) {
  FS_SUM(FS_EXPAND_CURVATURE) *= 2;
  FS_SUM(FS_EXPAND_D_CURVATURE) *= 2;
  FS_SUM(FS_EXPAND_THIRD) = 6 * FS_SUM(FS_EXPAND_THIRD) - 0.5 * FS_SUM(FS_EXPAND_DENSITY);
  FS_SUM(FS_EXPAND_ENTROPY) += FS_SUM(FS_EXPAND_D_TAIL) * pass->centre.beta;
}

/* Every other smearing is the Gaussian's tail and a Hermite series. With u the distance in kT, all else that
 * the pass needs is e^(-u^2) times a polynomial. So a lane adds up the *moments* u^k e^(-u^2), until
 * fs_finish_hermite_expansion.
 *
 * A GPU has no registers for the moments of many terms. That family sums its series level by level. */
enum { FS_MOST_EXPANDED_MOMENTS = 8 };
#define FS_EXPANDED_MOMENT(k) moments[(ptrdiff_t)(k)*FS_LANES]

FS_CONSTANT int fs_expanded_moment_count(fs_family family) {
  return family == FS_MANY_TERMS ? 0 : 4 + fs_series_terms(family);
}

/* e^(-u^2) at an fs_expanded_distance. */
FS_INLINE double fs_expanded_decay(const fs_expand_pass *pass, double distance) {
  const double u = distance * pass->centre.beta;
  return fs_exp2(u * u * -FS_LOG2E, 0);
}

/* The Gaussian's tail over that, with its sign. */
FS_INLINE double fs_expanded_ratio(const fs_expand_pass *pass, double distance) {
  return copysign(fs_scaled_erfc(fabs(distance * pass->centre.beta)), distance);
}

FS_INLINE double fs_entropy_of_series(fs_family family, const fs_method *method, const double *hermite) {
  double entropy = method->entropy[0] * hermite[0];
  FS_UNROLL
  for (int j = 0; j < fs_series_terms(family); j++)
    if (fs_has_term(family, j)) entropy += method->entropy[j + 1] * hermite[j + 1];
  return entropy;
}

/* The decay has the level's weight, here and below. */
FS_INLINE void fs_add_series_to_expansion(fs_family family, const fs_method *method, double distance,
                                          double u, double decay, double *sums) {
  double hermite[FS_MAX_TERMS + 3];
  hermite[0] = decay * FS_INVERSE_SQRT_PI;
  hermite[1] = 2 * u * hermite[0];
  FS_UNROLL
  for (int j = 1; j < FS_MAX_TERMS + 2; j++) hermite[j + 1] = 2 * u * hermite[j] - 2.0 * j * hermite[j - 1];
  FS_UNROLL
  for (int k = 0; k < 4; k++) {
    const double derivative = fs_derivative_of_series(family, method, hermite, k);
    FS_SUM(FS_EXPAND_TAIL + k) += derivative;
    FS_SUM(FS_EXPAND_D_TAIL + k) += distance * derivative;
  }
  FS_SUM(FS_EXPAND_ENTROPY) += fs_entropy_of_series(family, method, hermite);
}

FS_INLINE void fs_add_expanded_moments(fs_family family, double u, double decay, double *moments) {
  double moment = decay;
  FS_UNROLL
  for (int k = 0; k < fs_expanded_moment_count(family); k += 2) {
    FS_EXPANDED_MOMENT(k) += moment;
    FS_EXPANDED_MOMENT(k + 1) += u * moment;
    moment *= u * u;
  }
}

/* It takes an fs_expanded_level, with its distance, decay and ratio. */
FS_INLINE void fs_add_decay_to_expansion(fs_family family, const fs_method *method,
                                         const fs_expand_pass *pass, double level, double weight,
                                         double distance, double decay, double ratio, double *sums,
                                         double *moments) {
  const double u = distance * pass->centre.beta;
  const double below = fs_is_negative(distance) ? weight : 0.0;
  const double weighted_decay = weight * decay;
  const double tail = weighted_decay * ratio;
  fs_note_nearest_and_lightest(distance, weight, sums);
  FS_SUM(FS_EXPAND_BELOW) += below;
  FS_SUM(FS_EXPAND_ENERGY_BELOW) += below * level;
  FS_SUM(FS_EXPAND_TAIL) += tail;
  FS_SUM(FS_EXPAND_D_TAIL) += distance * tail;
  if (family == FS_MANY_TERMS)
    fs_add_series_to_expansion(family, method, distance, u, weighted_decay, sums);
  else
    fs_add_expanded_moments(family, u, weighted_decay, moments);
}

/* The same in one go. */
FS_INLINE void fs_add_to_hermite_expansion(fs_family family, const fs_method *method,
                                           const fs_expand_pass *pass, double level, double weight,
                                           double *sums, double *moments) {
  level = fs_expanded_level(true, pass, level, weight);
  const double distance = fs_expanded_distance(family, pass, level);
  fs_add_decay_to_expansion(family, method, pass, level, weight, distance, fs_expanded_decay(pass, distance),
                            fs_expanded_ratio(pass, distance), sums, moments);
}

/* For each lane, before the lanes are joined. */
FS_INLINE void fs_finish_hermite_expansion(fs_family family, const fs_method *method,
                                           const fs_expand_pass *pass, const double *moments, double *sums) {
  if (family == FS_MANY_TERMS) return;
  const int count = fs_expanded_moment_count(family);

  /* mixed[j][k] is the sum of u^j H_k(u) e^(-u^2) / sqrt(pi), by Hermite's recurrence. */
  double mixed[FS_MOST_EXPANDED_MOMENTS][FS_MOST_EXPANDED_MOMENTS];
  FS_UNROLL
  for (int j = count - 1; j >= 0; j--) {
    mixed[j][0] = FS_EXPANDED_MOMENT(j) * FS_INVERSE_SQRT_PI;
    FS_UNROLL
    for (int k = 1; j + k < count; k++) {
      mixed[j][k] = 2 * mixed[j + 1][k - 1];
      if (k > 1) mixed[j][k] -= 2 * (k - 1) * mixed[j][k - 2];
    }
  }
  const double *hermite = mixed[0];
  const double *u_times_hermite = mixed[1];

  const double kT = fs_reciprocal(pass->centre.beta);
  FS_UNROLL
  for (int k = 0; k < 4; k++) {
    FS_SUM(FS_EXPAND_TAIL + k) += fs_derivative_of_series(family, method, hermite, k);
    FS_SUM(FS_EXPAND_D_TAIL + k) += kT * fs_derivative_of_series(family, method, u_times_hermite, k);
  }
  FS_SUM(FS_EXPAND_ENTROPY) = fs_entropy_of_series(family, method, hermite);
}

#endif
