/* The pass that sums the electrons from a pivot up and the holes below it, with two derivatives of each. */
#ifndef FS_PASSES_TAILS_H
#define FS_PASSES_TAILS_H

#include "numerics/smearing.h"
#include "numerics/spectrum.h"

typedef struct {
  fs_family family; /* any but FS_UNSMEARED */
  fs_centre centre;
  fs_tail_scale scale; /* of all the sums */
  double pivot;
} fs_tails_pass;

/* The derivatives are in mu / kT, and the holes' have their sign turned. */
enum {
  FS_TAILS_ELECTRONS,
  FS_TAILS_ELECTRON_SLOPE,
  FS_TAILS_ELECTRON_CURVATURE,
  FS_TAILS_HOLES,
  FS_TAILS_HOLE_SLOPE,
  FS_TAILS_HOLE_CURVATURE,
  FS_TAILS_SUMS
};

FS_STEP void fs_run_tails(fs_spectrum *spectrum, int source, const fs_tails_pass *pass, double *sums);

/* The distance of a level in a pass with that scale. One of weight 0 is put where it does no harm. */
FS_INLINE double fs_distance_if_present(const fs_centre *centre, fs_tail_scale scale, double level,
                                        double weight) {
  return fs_is_zero(weight) ? scale.depth : fs_distance_from(centre, level);
}

/* `family` is the pass's, as a constant. The last three arguments are the level's; see smearing.h. */
FS_INLINE void fs_add_smeared_to_tails(fs_family family, const fs_method *method, const fs_tails_pass *pass,
                                       double level, double weight, double distance, double decay,
                                       double ratio, double *sums) {
  const fs_smeared smeared = fs_smear(family, method, distance, pass->centre.beta, decay, ratio);
  const bool above_pivot = level >= pass->pivot;

  /* Between the pivot and the centre, a level's carriers are not its tail but the rest. */
  const bool between = above_pivot == fs_is_negative(distance);
  const double carriers = between ? fs_power_of_two(pass->scale.lift) - smeared.tail : smeared.tail;
  const double as_electron = above_pivot ? weight : 0.0;
  const double as_hole = above_pivot ? 0.0 : weight;
  FS_SUM(FS_TAILS_ELECTRONS) += as_electron * carriers;
  FS_SUM(FS_TAILS_ELECTRON_SLOPE) += as_electron * smeared.density;
  FS_SUM(FS_TAILS_ELECTRON_CURVATURE) += as_electron * smeared.curvature;
  FS_SUM(FS_TAILS_HOLES) += as_hole * carriers;
  FS_SUM(FS_TAILS_HOLE_SLOPE) += as_hole * smeared.density;
  FS_SUM(FS_TAILS_HOLE_CURVATURE) += as_hole * smeared.curvature;
}

/* The same in one go. */
FS_INLINE void fs_add_to_tails(fs_family family, const fs_method *method, const fs_tails_pass *pass,
                               double level, double weight, double *sums) {
  const double distance = fs_distance_if_present(&pass->centre, pass->scale, level, weight);
  const double decay = fs_tail_decay(family, distance, pass->centre.beta, pass->scale);
  const double ratio = fs_tail_ratio(family, distance, pass->centre.beta, decay, pass->scale);
  fs_add_smeared_to_tails(family, method, pass, level, weight, distance, decay, ratio, sums);
}

#endif
