/* The pass that sums all that a Taylor series of the count, the energy and the entropy needs. A system
 * without weights is summed with weight 1. */
#ifndef FS_PASSES_EXPAND_H
#define FS_PASSES_EXPAND_H

#include "numerics/passes/tails.h"

typedef struct {
  fs_family family; /* any but FS_UNSMEARED */
  fs_centre centre; /* Fermi-Dirac's has no offset */
  double reach;     /* under Fermi-Dirac no level counts as further away, and padding lies this far above */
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
  FS_EXPAND_THIRD,
  FS_EXPAND_D_TAIL,
  FS_EXPAND_D_DENSITY,
  FS_EXPAND_D_CURVATURE,
  FS_EXPAND_D_THIRD, /* Fermi-Dirac does without it, and leaves 0 */
  FS_EXPAND_ENTROPY,
  FS_EXPAND_SUMS
};

FS_STEP void fs_run_expand(fs_spectrum *spectrum, int source, const fs_expand_pass *pass, double *sums);

FS_INLINE void fs_note_nearest_and_lightest(double distance, double weight, double *sums) {
  const double weight_if_present = fs_is_zero(weight) ? FS_INFINITY : weight;
  FS_SUM(FS_EXPAND_NEAREST) = fs_rough_nearest(FS_SUM(FS_EXPAND_NEAREST), distance);
  FS_SUM(FS_EXPAND_LIGHTEST) = fs_rough_min(FS_SUM(FS_EXPAND_LIGHTEST), weight_if_present);
}

/* A level of weight 0 is moved to where it does no harm. `weighted` is a constant, here and below. */
FS_INLINE double fs_expanded_level(bool weighted, const fs_expand_pass *pass, double level, double weight) {
  return weighted ? fs_rough_replace(level, fs_is_zero(weight), pass->centre.anchor + pass->reach) : level;
}

/* Of an fs_expanded_level. */
FS_INLINE double fs_expanded_distance(const fs_expand_pass *pass, double level) {
  return fs_capped(level - pass->centre.anchor, pass->reach);
}

/* Fermi-Dirac's tail at such a distance, with its sign. The reach makes any other cap needless. */
FS_INLINE double fs_expanded_tail(const fs_expand_pass *pass, double distance) {
  return copysign(fs_logistic(fabs(distance) * (pass->centre.beta * -FS_LOG2E)), distance);
}

/* Fermi-Dirac is so cheap that each operation shows in the time. So some sums hold something simpler until
 * fs_finish_fermi_dirac_expansion. With g the density and h = 1/2 - f, the curvatures have g h, and the third
 * derivative has g h^2. The entropy has only its terms -ln(1 - tail).
 *
 * Without weights, those logarithms wait too: the sum is the product of all 1 - tail. A lane starts it with
 * fs_start_product, and ends it with fs_take_logarithm_of_product.
 *
 * It takes an fs_expanded_level, with its distance d and its tail. The weight of a node may be negative. */
FS_INLINE void fs_add_tail_to_expansion(bool weighted, double level, double weight, double d, double tail,
                                        double *sums) {
  if (!weighted) weight = 1;
  const double below = fs_is_negative(d) ? weight : 0.0;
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
  const double distance = fs_expanded_distance(pass, level);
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

/* `family` is the pass's, as a constant. The last three arguments are the level's; see smearing.h. */
FS_INLINE void fs_add_smeared_to_expansion(fs_family family, const fs_method *method,
                                           const fs_expand_pass *pass, double level, double weight,
                                           double distance, double decay, double ratio, double *sums) {
  const fs_smeared weighted =
      fs_smear_hermite(family, method, distance, pass->centre.beta, weight * decay, ratio);
  const bool is_below = fs_is_negative(distance);
  const double below = is_below ? weight : 0.0;
  const double tail = is_below ? -weighted.tail : weighted.tail;
  fs_note_nearest_and_lightest(fs_rough_replace(distance, fs_is_zero(weight), pass->reach), weight, sums);
  FS_SUM(FS_EXPAND_BELOW) += below;
  FS_SUM(FS_EXPAND_ENERGY_BELOW) += below * fs_rough_replace(level, fs_is_zero(weight), 0.0);
  FS_SUM(FS_EXPAND_TAIL) += tail;
  FS_SUM(FS_EXPAND_DENSITY) += weighted.density;
  FS_SUM(FS_EXPAND_CURVATURE) += weighted.curvature;
  FS_SUM(FS_EXPAND_THIRD) += weighted.third;
  FS_SUM(FS_EXPAND_D_TAIL) += distance * tail;
  FS_SUM(FS_EXPAND_D_DENSITY) += distance * weighted.density;
  FS_SUM(FS_EXPAND_D_CURVATURE) += distance * weighted.curvature;
  FS_SUM(FS_EXPAND_D_THIRD) += distance * weighted.third;
  FS_SUM(FS_EXPAND_ENTROPY) += weighted.entropy;
}

/* The same in one go. */
FS_INLINE void fs_add_to_hermite_expansion(fs_family family, const fs_method *method,
                                           const fs_expand_pass *pass, double level, double weight,
                                           double *sums) {
  const double distance = fs_distance_if_present(&pass->centre, fs_unscaled(), level, weight);
  const double decay = fs_tail_decay(family, distance, pass->centre.beta, fs_unscaled());
  const double ratio = fs_tail_ratio(family, distance, pass->centre.beta, decay, fs_unscaled());
  fs_add_smeared_to_expansion(family, method, pass, level, weight, distance, decay, ratio, sums);
}

#endif
