/* The pass that sums all that a Taylor series of the Fermi-Dirac count, energy and entropy needs. A system
 * without weights is summed with weight 1. */
#ifndef FS_PASSES_EXPAND_H
#define FS_PASSES_EXPAND_H

#include "numerics/elementary.h"
#include "numerics/spectrum.h"

typedef struct {
  double mu, beta;
  double reach; /* no level counts as further from mu, and padding lies this far above it */
} fs_expand_pass;

/* With d = e - mu, g = f (1 - f) and h = 1 - 2 f. Here a tail has the sign of d. */
enum {
  FS_EXPAND_NEAREST,  /* a bound on the least |d| */
  FS_EXPAND_LIGHTEST, /* a bound on the least weight that is not 0; both are infinite without weights */
  FS_EXPAND_MINIMA,
  FS_EXPAND_BELOW = FS_EXPAND_MINIMA, /* the weight below mu */
  FS_EXPAND_ENERGY_BELOW,             /* not finite if any level is not */
  FS_EXPAND_TAIL,
  FS_EXPAND_D_TAIL,
  FS_EXPAND_G,
  FS_EXPAND_GH,
  FS_EXPAND_GHH,
  FS_EXPAND_D_G,
  FS_EXPAND_D_GH,
  FS_EXPAND_LOG, /* of 1 + e^(-|d| / kT) */
  FS_EXPAND_SUMS
};

/* It reads every level. */
FS_STEP void fs_run_expand(fs_spectrum *spectrum, const fs_expand_pass *pass, double *sums);

/* `weighted` is a constant. Without it, a lane's logarithms become one: until fs_finish_expansion,
 * FS_EXPAND_LOG holds the product of their arguments, less 1. */
FS_INLINE void fs_add_to_expansion(bool weighted, const fs_expand_pass *pass, double level, double weight,
                                   double *sums) {
  if (weighted)
    level = fs_rough_replace(level, fs_is_zero(weight), pass->mu + pass->reach);
  else
    weight = 1;
  const double d = fs_capped(level - pass->mu, pass->reach);
  const double below = fs_is_negative(d) ? weight : 0.0;
  const double decay = fs_exp2(fabs(d) * (pass->beta * -FS_LOG2E), 0);
  const double ratio = copysign(fs_reciprocal(1.0 + decay), d);
  const double tail = decay * ratio;
  const double h = ratio - tail;
  const double weighted_tail = weight * tail;
  const double weighted_g = weighted_tail * ratio;
  const double weighted_gh = weighted_g * h;
  FS_SUM(FS_EXPAND_BELOW) += below;
  FS_SUM(FS_EXPAND_ENERGY_BELOW) += below * level;
  FS_SUM(FS_EXPAND_TAIL) += weighted_tail;
  FS_SUM(FS_EXPAND_D_TAIL) += d * weighted_tail;
  FS_SUM(FS_EXPAND_G) += weighted_g;
  FS_SUM(FS_EXPAND_GH) += weighted_gh;
  FS_SUM(FS_EXPAND_GHH) += weighted_gh * h;
  FS_SUM(FS_EXPAND_D_G) += d * weighted_g;
  FS_SUM(FS_EXPAND_D_GH) += d * weighted_gh;
  if (weighted) {
    const double weight_if_present = fs_is_zero(weight) ? FS_INFINITY : weight;
    FS_SUM(FS_EXPAND_NEAREST) = fs_rough_nearest(FS_SUM(FS_EXPAND_NEAREST), d);
    FS_SUM(FS_EXPAND_LIGHTEST) = fs_rough_min(FS_SUM(FS_EXPAND_LIGHTEST), weight_if_present);
    FS_SUM(FS_EXPAND_LOG) += fabs(weighted_tail) * fs_log_ratio(fabs(tail));
  } else {
    FS_SUM(FS_EXPAND_LOG) = FS_SUM(FS_EXPAND_LOG) * (1.0 + decay) + decay;
  }
}

/* For each lane, before the lanes are joined. The product can overflow only after 1,000 levels, and the
 * expansion then declines. */
FS_INLINE void fs_finish_expansion(bool weighted, double *sums) {
  if (!weighted) FS_SUM(FS_EXPAND_LOG) = log1p(FS_SUM(FS_EXPAND_LOG));
}

#endif
