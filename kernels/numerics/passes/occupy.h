/* The pass that writes every level's occupation, whatever its weight. */
#ifndef FS_PASSES_OCCUPY_H
#define FS_PASSES_OCCUPY_H

#include "numerics/smearing.h"
#include "numerics/spectrum.h"

typedef struct {
  fs_family family;
  fs_centre centre;   /* a NaN anchor gives NaN occupations */
  fs_occupancy at_mu; /* for FS_UNSMEARED */
} fs_occupy_pass;

/* Fills spectrum->system.occupations. */
FS_STEP void fs_run_occupy(fs_spectrum *spectrum, const fs_occupy_pass *pass);

/* `family` is the pass's, as a constant. The last three arguments are the level's; see smearing.h. */
FS_INLINE double fs_smeared_occupation(fs_family family, const fs_method *method, const fs_occupy_pass *pass,
                                       double distance, double decay, double ratio) {
  double occupation;
  if (family == FS_UNSMEARED) {
    occupation = fs_step_occupancy(distance, pass->at_mu).filled;
  } else {
    const double tail = fs_smear(family, method, distance, pass->centre.beta, decay, ratio).tail;
    occupation = fs_occupancy_from_tail(distance, tail).filled;
  }
  const bool is_number = distance >= -FS_INFINITY; /* unlike isnan, this vectorises */
  return is_number ? occupation : FS_NAN;
}

/* The same in one go. */
FS_INLINE double fs_occupation(fs_family family, const fs_method *method, const fs_occupy_pass *pass,
                               double level) {
  const double distance = fs_distance_from(&pass->centre, level);
  const double decay = fs_tail_decay(family, distance, pass->centre.beta, fs_unscaled());
  const double ratio = fs_tail_ratio(family, distance, pass->centre.beta, decay, fs_unscaled());
  return fs_smeared_occupation(family, method, pass, distance, decay, ratio);
}

#endif
