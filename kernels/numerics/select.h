/* Step 1, select: brackets mu by weighted quantiles, and keeps the levels near the bracket. Nothing here is
 * trusted. The later steps bound what was dropped, and ask for a wider window if it matters. */
#ifndef FS_SELECT_H
#define FS_SELECT_H

#include "numerics/passes/histogram.h"
#include "numerics/passes/range.h"
#include "numerics/passes/select.h"
#include "numerics/passes/survey.h"
#include "numerics/window.h"

/* What a window is to serve: counts, or given values of mu, or both. NaN stands for none. */
typedef struct {
  fs_interval count, mu;
  double reach;           /* how far the window extends past them, as an energy */
  double standard_errors; /* of the sample, that the bracket allows for */
} fs_demand;

/* What a few levels say about all. */
typedef struct {
  fs_interval range;
  double mean_weight;
  double mean_square; /* of the weights, in units of their mean */
} fs_outline;

FS_INLINE int fs_floor_log2(int64_t count) {
  return (int)(fs_bits((double)(int)count) >> 52) - 1023;
}

/* The source that brackets a long system: about a thirty-second of it, which adds little to reading it. */
FS_INLINE int fs_sample_of(int64_t length) {
  enum { LEAST_BITS = 11, MOST_BITS = 17 };
  int bits = fs_floor_log2(length + length / 3) - 5;
  if (bits < LEAST_BITS) bits = LEAST_BITS;
  if (bits > MOST_BITS) bits = MOST_BITS;
  return FS_SAMPLE + bits;
}

/* Reads an eighth of a long system's sample, or from 16 to 256 levels of a short system. */
FS_STEP fs_outline fs_take_outline(fs_spectrum *spectrum) {
  const int64_t length = spectrum->system.length;
  int bits = fs_floor_log2(length + 128 < 2048 ? length + 128 : 2048) - 3;
  if (spectrum->is_long) bits = fs_sample_of(length) - FS_SAMPLE - 3;
  double sums[FS_RANGE_SUMS];
  fs_run_range(spectrum, length ? FS_SAMPLE + bits : FS_EVERY_LEVEL, sums);

  fs_outline outline;
  outline.range = fs_between(sums[FS_RANGE_LOWEST], -sums[FS_RANGE_MINUS_HIGHEST]);
  outline.mean_weight = sums[FS_RANGE_WEIGHT] * fs_power_of_two(-bits);
  outline.mean_square =
      sums[FS_RANGE_SQUARED_WEIGHT] * fs_reciprocal(sums[FS_RANGE_WEIGHT] * outline.mean_weight);
  return outline;
}

/* The standard error of the fraction of all weight that a sample finds below an energy. A level adds its
 * weight with probability `fraction`, so its variance is fraction * (mean square - fraction). */
FS_INLINE double fs_sampling_error(const fs_outline *outline, double fraction, double per_level_read) {
  const double likely = fs_clamp(fraction, per_level_read, 1 - per_level_read);
  return sqrtf((float)fabs(likely * (outline->mean_square - likely) * per_level_read));
}

/* The energies between which `count` probably ends at kT = 0, among the `levels` levels that `source` holds
 * or samples. `range` is where to resolve it, and an end that lies outside that is infinite. */
FS_STEP fs_interval fs_bracket(fs_spectrum *spectrum, int source, double levels, const fs_outline *outline,
                               fs_interval range, fs_interval count, double standard_errors) {
  const double all_ticks = 0x1p24; /* so a level may weigh 128 times the mean before a sum could overflow */
  const double rounding = 0.001;   /* in bins: far more than rounding moves a level's place */
  const int bins = spectrum->bins;
  const double bin_width = (range.most - range.least) * (1 + rounding) * fs_reciprocal(bins - 2);
  const bool resolvable = bin_width > 1e-300 && bin_width < 1e300 && outline->mean_weight > 1e-290;
  if (!(resolvable && count.most >= count.least)) return fs_everywhere();

  const bool sampled = source >= FS_SAMPLE;
  const double levels_read = sampled ? fs_power_of_two(source - FS_SAMPLE) : levels;
  const double per_level_read = fs_reciprocal(levels_read);
  const double per_total_weight = fs_reciprocal(outline->mean_weight * levels);
  fs_histogram_pass pass;
  pass.start = range.least;
  pass.bins_per_energy = fs_reciprocal(bin_width);
  pass.ticks_per_weight = all_ticks * per_total_weight * levels * per_level_read;
  pass.most_ticks = fs_clamped_int(0x1p31 * per_level_read, INT32_MAX);
  FS_UNROLL
  for (int upper = 0; upper < 2; upper++) {
    const double fraction = (upper ? count.most : count.least) * per_total_weight;
    double margin = 0.5 * levels_read + 1; /* each level is rounded to a tick */
    if (sampled) margin += standard_errors * all_ticks * fs_sampling_error(outline, fraction, per_level_read);
    pass.thresholds[upper] = fraction * all_ticks + (upper ? margin : -margin);
  }
  double bins_short[2];
  fs_run_histogram(spectrum, source, &pass, bins_short);

  fs_interval bracket = fs_everywhere();
  if (bins_short[0] >= 1)
    bracket.least = range.least + (fs_min(bins_short[0], bins - 1) - (1 + rounding)) * bin_width;
  if (bins_short[1] < bins - 1) bracket.most = range.least + (bins_short[1] + rounding) * bin_width;
  return bracket;
}

/* Sets the window's status, which tells bad weights from bad levels, and makes its total weight exact. */
FS_STEP void fs_survey(fs_spectrum *spectrum, fs_window *window) {
  const fs_survey_pass pass = {.rounder = fs_rounder(fabs(window->total_high))};
  double sums[FS_SURVEY_SUMS];
  fs_run_survey(spectrum, &pass, sums);
  window->total_high = sums[FS_SURVEY_WEIGHT_HIGH];
  window->total_low = sums[FS_SURVEY_WEIGHT_LOW];
  window->status = FERMISOLVE_STATUS_OK;
  if (sums[FS_SURVEY_BAD_LEVELS] > 0) window->status = FERMISOLVE_STATUS_BAD_LEVEL;
  if (sums[FS_SURVEY_BAD_WEIGHTS] > 0 || !fs_is_finite(window->total_high))
    window->status = FERMISOLVE_STATUS_BAD_WEIGHT;
}

/* The energies that serve the demand, as far as the window still has them. */
FS_INLINE fs_interval fs_edges_for(const fs_demand *demand, const fs_window *window) {
  const fs_interval bracket = isnan(demand->count.least) ? fs_nowhere() : window->bracket;
  const double least = fs_min(demand->mu.least, bracket.least) - demand->reach;
  const double most = fs_max(demand->mu.most, bracket.most) + demand->reach;
  return fs_between(fs_max(least, window->edges.least), fs_min(most, window->edges.most));
}

/* A long system is selected twice: by its sample, and then by all that the first round kept. If the levels do
 * not fit, the window stays the whole system. */
FS_STEP fs_window fs_select(fs_spectrum *spectrum, const fs_outline *outline, const fs_demand *demand) {
  const int64_t length = spectrum->system.length;
  fs_window window = fs_whole_system();
  window.rounder = fs_rounder(fs_max(demand->count.most, 0));
  fs_interval range = outline->range;
  double width_tried = FS_INFINITY;
  double levels = (int)length;
  bool may_be_bad = false;
  for (int round = 0; round < (spectrum->is_long ? 2 : 1); round++) {
    const double dropped = window.below_high + window.below_low;
    const fs_interval count = fs_between(demand->count.least - dropped, demand->count.most - dropped);
    const int source = round == 0 && spectrum->is_long ? fs_sample_of(length) : window.source;
    window.bracket = fs_bracket(spectrum, source, levels, outline, range, count, demand->standard_errors);

    /* After an overflow, only a clearly narrower window is worth another read. */
    const fs_select_pass pass = {.window = fs_edges_for(demand, &window), .rounder = window.rounder};
    const double width = pass.window.most - pass.window.least;
    const bool overflowed = round > 0 && window.source == FS_EVERY_LEVEL;
    if (overflowed && !(width < 0.7 * width_tried)) break;
    width_tried = width;

    double sums[FS_SELECT_SUMS];
    fs_run_select(spectrum, window.source, &pass, sums);
    window.lightest = sums[FS_SELECT_LIGHTEST];
    if (round == 0) {
      window.total_high = sums[FS_SELECT_WEIGHT];
      may_be_bad = !fs_is_finite(sums[FS_SELECT_CHECK] + sums[FS_SELECT_WEIGHT]) || window.lightest < 0;
    }
    if (fs_is_finite(sums[FS_SELECT_KEPT])) {
      levels = sums[FS_SELECT_KEPT];
      window.source = FS_KEPT_LEVELS;
      window.edges = pass.window;
      window.below_high += sums[FS_SELECT_BELOW_HIGH];
      window.below_low += sums[FS_SELECT_BELOW_LOW];
      window.below_energy += sums[FS_SELECT_BELOW_ENERGY];
    }
    range = fs_between(fs_max(range.least, pass.window.least), fs_min(range.most, pass.window.most));
  }

  /* A plain sum of at most 1e9 weights is good to far better than 1e-6. */
  const bool may_be_full = demand->count.most >= window.total_high * (1 - 1e-6);
  if (may_be_bad || may_be_full) fs_survey(spectrum, &window);
  return window;
}

#endif
