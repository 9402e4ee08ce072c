/* What one level adds to each pass. These loops set the solver's speed. A level of weight 0 adds nothing,
 * whatever it holds, so teams pad with such levels. */
#ifndef FS_LEVELS_H
#define FS_LEVELS_H

#include "numerics/pass.h"

/* Splits w into a multiple of ulp(rounder) and a remainder. The multiples add up without error in any order
 * while their sum is under `rounder`, so the pair of sums has twice the precision and merges like any other.
 */
FS_INLINE void fs_add_exactly(double w, double rounder, double *sums) {
  double high = (w + rounder) - rounder;
  FS_LANE(0) += high;
  FS_LANE(1) += w - high;
}

FS_INLINE void fs_lower_if(bool condition, double value, double *least) {
  *least = (condition & (value < *least)) ? value : *least;
}

FS_INLINE void fs_range_level(double e, double w, double *sums) {
  bool present = (w > 0) & fs_is_finite(e);
  fs_lower_if(present, e, &FS_LANE(FS_RANGE_LOWEST));
  fs_lower_if(present, -e, &FS_LANE(FS_RANGE_HIGHEST));
  FS_LANE(FS_RANGE_WEIGHT) += w;
  FS_LANE(FS_RANGE_SQUARES) += w * w;
}

/* The first and the last bin are open-ended. */
FS_INLINE int fs_bin_of(const fs_request *request, int bins, double e) {
  return fs_clamped_int((e - request->low) * request->bins_per_energy + 1, bins - 1);
}

/* A histogram counts weight in whole *ticks*, whose sums do not depend on their order. */
FS_INLINE int fs_ticks_of(const fs_request *request, double w) {
  return fs_clamped_int(w * request->ticks_per_weight + 0.5, request->most_ticks);
}

/* Returns whether the level is inside the window. A bad level leaves FS_SELECT_CHECK not finite, and a
 * negative weight leaves its sign in FS_SELECT_LIGHTEST. */
FS_INLINE bool fs_select_level(const fs_request *request, double e, double w, double *sums) {
  bool absent = fs_is_zero(w);
  e = fs_rough_replace(e, absent, 0.0);
  FS_LANE(FS_SELECT_LIGHTEST) = fs_rough_min(FS_LANE(FS_SELECT_LIGHTEST), absent ? FS_INFINITY : w);
  bool below = e < request->low;
  double dropped = below ? w : 0.0;
  fs_add_exactly(dropped, request->rounder, &FS_LANE(FS_SELECT_HIGH));
  FS_LANE(FS_SELECT_ENERGY) += dropped * e;
  FS_LANE(FS_SELECT_WEIGHT) += w;
  FS_LANE(FS_SELECT_CHECK) += w * e;
  return !absent & !below & (e <= request->high);
}

FS_INLINE void fs_survey_level(const fs_request *request, double e, double w, double *sums) {
  FS_LANE(FS_SURVEY_BAD_WEIGHTS) += ((w >= 0) & (w <= DBL_MAX)) ? 0.0 : 1.0;
  FS_LANE(FS_SURVEY_BAD_LEVELS) += ((w > 0) & !fs_is_finite(e)) ? 1.0 : 0.0;
  fs_add_exactly(w, request->rounder, &FS_LANE(FS_SURVEY_HIGH));
}

FS_INLINE void fs_count_level(const fs_request *request, double e, double w, double *sums) {
  bool present = !fs_is_zero(w), below = e < request->pivot;
  fs_lower_if(present & below, -e, &FS_LANE(FS_COUNT_BELOW));
  fs_lower_if(present & !below, e, &FS_LANE(FS_COUNT_ABOVE));
  fs_add_exactly(below != (e < request->origin) ? w : 0.0, request->rounder, &FS_LANE(FS_COUNT_HIGH));
}

/* The smearing passes take three steps before they add a level. Only the tails are scaled. */
FS_INLINE double fs_level_distance(fs_pass pass, const fs_request *request, double e, double w) {
  return pass != FS_PASS_OCCUPY && fs_is_zero(w) ? request->depth : (e - request->anchor) - request->offset;
}

FS_INLINE double fs_level_decay(fs_pass pass, fs_family family, const fs_request *request, double d) {
  if (family == FS_UNSMEARED) return 0;
  return pass == FS_PASS_TAILS ? fs_tail_decay(family, d, request->beta, request->depth, request->lift)
                               : fs_tail_decay(family, d, request->beta, 0.0, 0);
}

FS_INLINE double fs_level_ratio(fs_pass pass, fs_family family, const fs_request *request, double d,
                                double decay) {
  if (family == FS_UNSMEARED) return 0;
  return fs_tail_ratio(family, d, request->beta, decay, pass == FS_PASS_TAILS ? request->unscale : 1.0);
}

FS_INLINE void fs_tails_level(fs_family family, const fs_method *method, const fs_request *request, double e,
                              double w, double d, double decay, double ratio, double *sums) {
  bool above = e >= request->pivot;
  fs_smeared s = fs_smear(family, method, d, request->beta, decay, ratio);
  double carriers = above == fs_is_negative(d) ? fs_power_of_two(request->lift) - s.tail : s.tail;
  double as_electron = above ? w : 0.0, as_hole = above ? 0.0 : w;
  FS_LANE(FS_TAILS_ELECTRONS) += as_electron * carriers;
  FS_LANE(FS_TAILS_ELECTRONS + 1) += as_electron * s.density;
  FS_LANE(FS_TAILS_ELECTRONS + 2) += as_electron * s.curvature;
  FS_LANE(FS_TAILS_HOLES) += as_hole * carriers;
  FS_LANE(FS_TAILS_HOLES + 1) += as_hole * s.density;
  FS_LANE(FS_TAILS_HOLES + 2) += as_hole * s.curvature;
}

/* f and 1 - f, and in *smeared the rest. The step function's "entropy" is 1 for a level at mu. */
FS_INLINE fs_share fs_share_at(fs_family family, const fs_method *method, const fs_request *request, double d,
                               double decay, double ratio, fs_smeared *smeared) {
  fs_share share;
  if (family == FS_UNSMEARED) {
    smeared->density = 0;
    smeared->entropy = d == 0 ? 1.0 : 0.0;
    share.fill = d == 0 ? request->step.fill : d < 0 ? 1.0 : 0.0;
    share.vacancy = d == 0 ? request->step.vacancy : d < 0 ? 0.0 : 1.0;
  } else {
    *smeared = fs_smear(family, method, d, request->beta, decay, ratio);
    share.fill = fs_is_negative(d) ? 1.0 - smeared->tail : smeared->tail;
    share.vacancy = fs_is_negative(d) ? smeared->tail : 1.0 - smeared->tail;
  }
  return share;
}

FS_INLINE void fs_observe_level(fs_family family, const fs_method *method, const fs_request *request,
                                double e, double w, double d, double decay, double ratio, double *sums) {
  e = fs_is_zero(w) ? 0.0 : e;
  fs_smeared s;
  fs_share share = fs_share_at(family, method, request, d, decay, ratio, &s);
  double filled = w * share.fill, vacant = w * share.vacancy;
  double z = fs_capped((e - request->anchor) * request->beta, 1e100), density = w * s.density;
  FS_LANE(FS_OBSERVE_COUNT) += filled;
  FS_LANE(FS_OBSERVE_ENERGY) += filled * e;
  FS_LANE(FS_OBSERVE_MAGNITUDE) += fabs(filled) * fabs(e);
  FS_LANE(FS_OBSERVE_ENTROPY) += w * s.entropy;
  FS_LANE(FS_OBSERVE_BALANCE) += e >= request->pivot ? filled : -vacant;
  FS_LANE(FS_OBSERVE_DENSITY) += density;
  FS_LANE(FS_OBSERVE_FIRST) += density * z;
  FS_LANE(FS_OBSERVE_SECOND) += density * z * z;
  bool conduction = e > request->low, valence = e < request->high;
  double partly_vacant = valence ? 0.0 : request->neutral.vacancy,
         partly_filled = conduction ? 0.0 : request->neutral.fill;
  FS_LANE(FS_OBSERVE_N) += filled * (conduction ? 1.0 : partly_vacant);
  FS_LANE(FS_OBSERVE_P) += vacant * (valence ? 1.0 : partly_filled);
}

FS_INLINE double fs_occupation(fs_family family, const fs_method *method, const fs_request *request, double d,
                               double decay, double ratio) {
  fs_smeared unused;
  double f = fs_share_at(family, method, request, d, decay, ratio, &unused).fill;
  return d >= -FS_INFINITY ? f : FS_NAN;
}

/* Sum 0 is the count. The others are g, g h, g^2, g^2 h and g^3, with g = f (1 - f) and h = 1 - 2 f. The
 * distance is capped before any of them would underflow, and a NaN level counts as a far one. */
FS_INLINE void fs_estimate_level(const fs_request *request, double e, float w, float *sums) {
  float x = (float)(e - request->anchor) * (float)(request->beta * FS_LOG2E);
  float growth = fs_exp2_float(fs_capped_float(x, 36.0F));
  float f = fs_reciprocal_float(1.0F + growth), vacancy = growth * f;
  float g = f * vacancy, h = vacancy - f, wg = w * g, wgg = wg * g;
  FS_LANE(0) += w * f;
  FS_LANE(1) += wg;
  FS_LANE(2) += wg * h;
  FS_LANE(3) += wgg;
  FS_LANE(4) += wgg * h;
  FS_LANE(5) += wgg * g;
}

/* Without `weighted`, w counts as 1, and padding must lie at anchor + reach. The entropy's logarithms then
 * become one: FS_EXPAND_LOG holds prod(1 + y) - 1 until the lane calls fs_finish_lane. A NaN or infinite
 * level on either side of mu leaves FS_EXPAND_ENERGY_BELOW not finite. */
FS_INLINE void fs_expand_level(bool weighted, const fs_request *request, double e, double w, double *sums) {
  w = weighted ? w : 1.0;
  e = weighted ? fs_rough_replace(e, fs_is_zero(w), request->anchor + request->reach) : e;
  double d = fs_capped(e - request->anchor, request->reach), below = fs_is_negative(d) ? w : 0.0;
  double y = fs_exp2(fabs(d) * (request->beta * -FS_LOG2E), 0), r = copysign(fs_reciprocal(1.0 + y), d);
  double tail = y * r, h = r - tail, weighted_tail = w * tail, wg = weighted_tail * r, odd = wg * h;
  FS_LANE(FS_EXPAND_BELOW) += below;
  FS_LANE(FS_EXPAND_ENERGY_BELOW) += below * e;
  FS_LANE(FS_EXPAND_TAIL) += weighted_tail;
  FS_LANE(FS_EXPAND_MOMENT) += d * weighted_tail;
  FS_LANE(FS_EXPAND_G) += wg;
  FS_LANE(FS_EXPAND_G_ODD) += odd;
  FS_LANE(FS_EXPAND_G_EVEN) += odd * h;
  FS_LANE(FS_EXPAND_D_G) += d * wg;
  FS_LANE(FS_EXPAND_D_G_ODD) += d * odd;
  if (weighted) {
    FS_LANE(FS_EXPAND_NEAREST) = fs_rough_nearest(FS_LANE(FS_EXPAND_NEAREST), d);
    FS_LANE(FS_EXPAND_LIGHTEST) = fs_rough_min(FS_LANE(FS_EXPAND_LIGHTEST), fs_is_zero(w) ? FS_INFINITY : w);
    FS_LANE(FS_EXPAND_LOG) += fabs(weighted_tail) * fs_log_ratio(fabs(tail));
  } else {
    FS_LANE(FS_EXPAND_LOG) = FS_LANE(FS_EXPAND_LOG) * (1.0 + y) + y;
  }
}

/* Makes a lane's sums ready to be added to other lanes'. An expansion whose product has overflowed, which
 * takes over 1,000 levels, declines. */
FS_INLINE void fs_finish_lane(fs_pass pass, bool weighted, double *sums) {
  if (pass == FS_PASS_SELECT)
    FS_LANE(FS_SELECT_LIGHTEST) =
        fs_is_negative(FS_LANE(FS_SELECT_LIGHTEST)) ? -1.0 : FS_LANE(FS_SELECT_LIGHTEST);
  if (pass == FS_PASS_EXPAND && !weighted) FS_LANE(FS_EXPAND_LOG) = log1p(FS_LANE(FS_EXPAND_LOG));
}

/* The passes that do nothing but add to sums in double precision. Only the smearing ones use d, decay and
 * ratio.
 */
FS_INLINE void fs_add_level(fs_pass pass, fs_family family, bool weighted, const fs_method *method,
                            const fs_request *request, double e, double w, double d, double decay,
                            double ratio, double *sums) {
  if (pass == FS_PASS_RANGE) fs_range_level(e, w, sums);
  if (pass == FS_PASS_SURVEY) fs_survey_level(request, e, w, sums);
  if (pass == FS_PASS_COUNT) fs_count_level(request, e, w, sums);
  if (pass == FS_PASS_TAILS) fs_tails_level(family, method, request, e, w, d, decay, ratio, sums);
  if (pass == FS_PASS_OBSERVE) fs_observe_level(family, method, request, e, w, d, decay, ratio, sums);
  if (pass == FS_PASS_EXPAND) fs_expand_level(weighted, request, e, w, sums);
}

#endif
