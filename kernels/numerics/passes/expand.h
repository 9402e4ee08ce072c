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

/* Fermi-Dirac's, at such a distance. The reach makes any other cap needless. */
FS_INLINE double fs_expanded_decay(const fs_expand_pass *pass, double distance) {
  return fs_exp2(fabs(distance) * (pass->centre.beta * -FS_LOG2E), 0);
}

/* The product of 1 + a and 1 + b, less 1. It is as accurate as they are, however small. */
FS_INLINE double fs_product_less_one(double a, double b) {
  return a * (1.0 + b) + b;
}

/* Fermi-Dirac is so cheap that each operation shows in the time. So two sums hold something simpler until
 * fs_finish_fermi_dirac_expansion. With g the density and h = 1 - 2 f, FS_EXPAND_THIRD has g h^2.
 * FS_EXPAND_ENTROPY has ln(1 + decay), or without weights the product of those arguments, less 1.
 *
 * It takes an fs_expanded_level, with its distance d and its decay. */
FS_INLINE void fs_add_decayed_to_expansion(bool weighted, double level, double weight, double d, double decay,
                                           double *sums) {
  if (!weighted) weight = 1;
  const double below = fs_is_negative(d) ? weight : 0.0;
  const double ratio = copysign(fs_reciprocal(1.0 + decay), d);
  const double tail = decay * ratio;
  const double h = ratio - tail;
  const double weighted_tail = weight * tail;
  const double weighted_g = weighted_tail * ratio;
  const double weighted_gh = weighted_g * h;
  FS_SUM(FS_EXPAND_BELOW) += below;
  FS_SUM(FS_EXPAND_ENERGY_BELOW) += below * level;
  FS_SUM(FS_EXPAND_TAIL) += weighted_tail;
  FS_SUM(FS_EXPAND_DENSITY) += weighted_g;
  FS_SUM(FS_EXPAND_CURVATURE) += weighted_gh;
  FS_SUM(FS_EXPAND_THIRD) += weighted_gh * h;
  FS_SUM(FS_EXPAND_D_TAIL) += d * weighted_tail;
  FS_SUM(FS_EXPAND_D_DENSITY) += d * weighted_g;
  FS_SUM(FS_EXPAND_D_CURVATURE) += d * weighted_gh;
  if (weighted) {
    fs_note_nearest_and_lightest(d, weight, sums);
    FS_SUM(FS_EXPAND_ENTROPY) +=
        weighted_tail * copysign(fs_log_ratio(fabs(tail)), d); /* a node's weight may be negative */
  } else {
    FS_SUM(FS_EXPAND_ENTROPY) = fs_product_less_one(FS_SUM(FS_EXPAND_ENTROPY), decay);
  }
}

/* The same in one go. */
FS_INLINE void fs_add_to_fermi_dirac_expansion(bool weighted, const fs_expand_pass *pass, double level,
                                               double weight, double *sums) {
  level = fs_expanded_level(weighted, pass, level, weight);
  const double distance = fs_expanded_distance(pass, level);
  fs_add_decayed_to_expansion(weighted, level, weight, distance, fs_expanded_decay(pass, distance), sums);
}

/* For each lane, before the lanes are joined. The product can overflow only after 1,000 levels, and the
 * series then declines. */
FS_INLINE void fs_finish_fermi_dirac_expansion(bool weighted, const fs_expand_pass *pass, double *sums) {
  const double summed = FS_SUM(FS_EXPAND_ENTROPY);
  const double logarithms = weighted || summed == 0 ? summed : log1p(summed);
  FS_SUM(FS_EXPAND_ENTROPY) = logarithms + FS_SUM(FS_EXPAND_D_TAIL) * pass->centre.beta;
  FS_SUM(FS_EXPAND_THIRD) = 1.5 * FS_SUM(FS_EXPAND_THIRD) - 0.5 * FS_SUM(FS_EXPAND_DENSITY);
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
