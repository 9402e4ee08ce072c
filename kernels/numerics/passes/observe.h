/* The pass that sums the results at a known mu. */
#ifndef FS_PASSES_OBSERVE_H
#define FS_PASSES_OBSERVE_H

#include "numerics/passes/tails.h"

typedef struct {
  fs_family family;
  fs_centre centre;
  double pivot;
  double vbm, cbm;
  fs_occupancy at_edges; /* at kT = 0, of a level that is both the vbm and the cbm */
  fs_occupancy at_mu;    /* for FS_UNSMEARED */
} fs_observe_pass;

/* Here z is a level's energy above the centre's anchor, in kT. */
enum {
  FS_OBSERVE_ELECTRONS,
  FS_OBSERVE_ENERGY,
  FS_OBSERVE_ENERGY_MAGNITUDE, /* the sum of its terms' magnitudes */
  FS_OBSERVE_ENTROPY,          /* for FS_UNSMEARED, the weight at mu */
  FS_OBSERVE_BALANCE,          /* electrons from the pivot up, less holes below it */
  FS_OBSERVE_DENSITY,
  FS_OBSERVE_DENSITY_Z,
  FS_OBSERVE_DENSITY_Z_SQUARED,
  FS_OBSERVE_N,
  FS_OBSERVE_P,
  FS_OBSERVE_SUMS
};

FS_STEP void fs_run_observe(fs_spectrum *spectrum, int source, const fs_observe_pass *pass, double *sums);

/* `family` is the pass's, as a constant. The last three arguments are the level's; see smearing.h. */
FS_INLINE void fs_add_smeared_to_observation(fs_family family, const fs_method *method,
                                             const fs_observe_pass *pass, double level, double weight,
                                             double distance, double decay, double ratio, double *sums) {
  level = fs_is_zero(weight) ? 0.0 : level;
  fs_smeared smeared;
  fs_occupancy occupancy;
  if (family == FS_UNSMEARED) {
    smeared.density = 0;
    smeared.entropy = distance == 0 ? 1.0 : 0.0;
    occupancy = fs_step_occupancy(distance, pass->at_mu);
  } else {
    smeared = fs_smear(family, method, distance, pass->centre.beta, decay, ratio);
    occupancy = fs_occupancy_from_tail(distance, smeared.tail);
  }
  const double filled = weight * occupancy.filled;
  const double vacant = weight * occupancy.vacant;
  FS_SUM(FS_OBSERVE_ELECTRONS) += filled;
  FS_SUM(FS_OBSERVE_ENERGY) += filled * level;
  FS_SUM(FS_OBSERVE_ENERGY_MAGNITUDE) += fabs(filled) * fabs(level);
  FS_SUM(FS_OBSERVE_ENTROPY) += weight * smeared.entropy;
  FS_SUM(FS_OBSERVE_BALANCE) += level >= pass->pivot ? filled : -vacant;

  /* The cap keeps z^2 finite, so that it vanishes with the density. */
  const double z = fs_capped((level - pass->centre.anchor) * pass->centre.beta, 1e100);
  const double density = weight * smeared.density;
  FS_SUM(FS_OBSERVE_DENSITY) += density;
  FS_SUM(FS_OBSERVE_DENSITY_Z) += density * z;
  FS_SUM(FS_OBSERVE_DENSITY_Z_SQUARED) += density * z * z;

  /* n counts what fills the states that are vacant at kT = 0, and p what leaves the filled ones. */
  const bool above_vbm = level > pass->vbm;
  const bool below_cbm = level < pass->cbm;
  const double vacant_up_to_vbm = below_cbm ? 0.0 : pass->at_edges.vacant;
  const double filled_from_cbm = above_vbm ? 0.0 : pass->at_edges.filled;
  FS_SUM(FS_OBSERVE_N) += filled * (above_vbm ? 1.0 : vacant_up_to_vbm);
  FS_SUM(FS_OBSERVE_P) += vacant * (below_cbm ? 1.0 : filled_from_cbm);
}

/* The same in one go. */
FS_INLINE void fs_add_to_observation(fs_family family, const fs_method *method, const fs_observe_pass *pass,
                                     double level, double weight, double *sums) {
  const double distance = fs_distance_if_present(&pass->centre, fs_unscaled(), level, weight);
  const double decay = fs_tail_decay(family, distance, pass->centre.beta, fs_unscaled());
  const double ratio = fs_tail_ratio(family, distance, pass->centre.beta, decay, fs_unscaled());
  fs_add_smeared_to_observation(family, method, pass, level, weight, distance, decay, ratio, sums);
}

#endif
