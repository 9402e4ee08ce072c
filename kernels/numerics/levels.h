/* What one level adds to each pass of the careful search, and the entry point for every pass in double
 * precision. A level of weight 0 adds nothing, whatever it holds. */
#ifndef FS_LEVELS_H
#define FS_LEVELS_H

#include "numerics/fast_levels.h"

/* Splits w into a multiple of ulp(rounder) and a remainder. The multiples add up without error in any order
 * while their sum is under `rounder`, so the pair of sums has twice the precision and merges like any other.
 */
FS_INLINE void fs_add_exactly(double w, double rounder, double *sums) {
  double high = (w + rounder) - rounder;
  FS_LANE(0) += high;
  FS_LANE(1) += w - high;
}

FS_INLINE void fs_survey_level(const fs_request *request, double e, double w, double *sums) {
  bool present = w > 0;
  FS_LANE(FS_SURVEY_LOWEST) = fs_min(FS_LANE(FS_SURVEY_LOWEST), present ? e : FS_INFINITY);
  FS_LANE(FS_SURVEY_HIGHEST) = fs_min(FS_LANE(FS_SURVEY_HIGHEST), present ? -e : FS_INFINITY);
  FS_LANE(FS_SURVEY_LIGHTEST) = fs_min(FS_LANE(FS_SURVEY_LIGHTEST), present ? w : FS_INFINITY);
  FS_LANE(FS_SURVEY_BAD_WEIGHTS) += ((w >= 0) & (w <= DBL_MAX)) ? 0.0 : 1.0;
  FS_LANE(FS_SURVEY_BAD_LEVELS) += (present & !fs_is_finite(e)) ? 1.0 : 0.0;
  fs_add_exactly(w, request->rounder, &FS_LANE(FS_SURVEY_HIGH));
}

FS_INLINE void fs_count_level(const fs_request *request, double e, double w, double *sums) {
  bool below = (w > 0) & (e < request->pivot), above = (w > 0) & (e >= request->pivot);
  FS_LANE(FS_COUNT_BELOW) = fs_min(FS_LANE(FS_COUNT_BELOW), below ? -e : FS_INFINITY);
  FS_LANE(FS_COUNT_ABOVE) = fs_min(FS_LANE(FS_COUNT_ABOVE), above ? e : FS_INFINITY);
  FS_LANE(FS_COUNT_ENERGY) += w * (below ? e : 0.0);
  fs_add_exactly((below ? w : 0.0) - (e < request->origin ? w : 0.0), request->rounder,
                 &FS_LANE(FS_COUNT_HIGH));
}

FS_INLINE void fs_tails_level(fs_family family, const fs_request *request, double e, double w, double *sums) {
  bool above = e >= request->pivot;
  double depth = above ? request->depth_above : request->depth_below;
  double d = w != 0 ? (e - request->anchor) - request->offset : depth;
  fs_smeared s = fs_smear(family, request->method, d, depth, request->beta, request->lift);
  double carriers = above == (d < 0) ? fs_power_of_two(request->lift) - s.tail : s.tail;
  double as_electron = above ? w : 0.0, as_hole = above ? 0.0 : w;
  FS_LANE(FS_TAILS_ELECTRONS) += as_electron * carriers;
  FS_LANE(FS_TAILS_ELECTRONS + 1) += as_electron * s.density;
  FS_LANE(FS_TAILS_ELECTRONS + 2) += as_electron * s.curvature;
  FS_LANE(FS_TAILS_HOLES) += as_hole * carriers;
  FS_LANE(FS_TAILS_HOLES + 1) += as_hole * s.density;
  FS_LANE(FS_TAILS_HOLES + 2) += as_hole * s.curvature;
}

FS_INLINE void fs_observe_level(fs_family family, const fs_request *request, double e, double w,
                                double *sums) {
  e = w != 0 ? e : request->anchor;
  double d = (e - request->anchor) - request->offset;
  fs_smeared s = fs_smear(family, request->method, d, 0.0, request->beta, 0);
  double filled = w * (d < 0 ? 1.0 - s.tail : s.tail), vacant = w * (d < 0 ? s.tail : 1.0 - s.tail);
  double z = fs_max(-1e100, fs_min((e - request->anchor) * request->beta, 1e100)), density = w * s.density;
  FS_LANE(FS_OBSERVE_ENERGY) += filled * e;
  FS_LANE(FS_OBSERVE_ENTROPY) += w * s.entropy;
  FS_LANE(FS_OBSERVE_BALANCE) += e >= request->pivot ? filled : -vacant;
  FS_LANE(FS_OBSERVE_DENSITY) += density;
  FS_LANE(FS_OBSERVE_FIRST) += density * z;
  FS_LANE(FS_OBSERVE_SECOND) += density * z * z;
  double partly_vacant = e < request->cbm ? 0.0 : request->vacancy,
         partly_filled = e > request->vbm ? 0.0 : request->fill;
  FS_LANE(FS_OBSERVE_N) += filled * (e > request->vbm ? 1.0 : partly_vacant);
  FS_LANE(FS_OBSERVE_P) += vacant * (e < request->cbm ? 1.0 : partly_filled);
}

FS_INLINE void fs_add_level(fs_pass pass, fs_family family, bool weighted, const fs_request *request,
                            double e, double w, double *sums) {
  if (pass == FS_PASS_SPREAD) fs_spread_level(request, e, w, sums);
  if (pass == FS_PASS_FINE)
    fs_fine_level(family, weighted, request, e, weighted ? w : 1.0,
                  fs_fine_decay(family, weighted, request, e, w), sums);
  if (pass == FS_PASS_SURVEY) fs_survey_level(request, e, w, sums);
  if (pass == FS_PASS_COUNT) fs_count_level(request, e, w, sums);
  if (pass == FS_PASS_TAILS) fs_tails_level(family, request, e, w, sums);
  if (pass == FS_PASS_OBSERVABLES) fs_observe_level(family, request, e, w, sums);
}

/* beta = infinity asks for the step function, with `fill` at the anchor itself. */
FS_INLINE double fs_occupation(fs_family family, const fs_request *request, double e) {
  double d = (e - request->anchor) - request->offset;
  double tail = fs_smear(family, request->method, d, 0.0, request->beta, 0).tail;
  double edge = d == 0 ? request->fill : 0.0;
  tail = request->beta <= DBL_MAX ? tail : edge;
  double f = d < 0 ? 1.0 - tail : tail;
  return d >= -FS_INFINITY ? f : FS_NAN;
}

#endif
