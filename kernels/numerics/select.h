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
  double excess; /* of the point at hand; the counts run from its electrons alone to those with the excess */
  double kT;     /* the highest */
  double reach;  /* how far the window extends past them, as an energy */
  int width;
  bool for_series;     /* the series will be tried first, and it can do without a selection */
  bool for_band_edges; /* these take the search's passes, even after the series */
} fs_demand;

/* What a few levels say about all. */
typedef struct {
  fs_interval range;
  double guess;           /* the caller's, or NaN if there is none to use */
  fs_interval neighbours; /* the nearest levels either side of it, or infinities */
  double levels_read;
  double mean_weight;
  double mean_square; /* of the weights, in units of their mean */
} fs_outline;

FS_INLINE int fs_floor_log2(int64_t count) {
  return (int)(fs_bits((double)(int)count) >> 52) - 1023;
}

/* The source that brackets a long system. A sample costs its own reading, and its error costs the levels that
 * are kept in vain. That balances at about a sixteenth of the system, and from 2^12 on at a thirty-second. */
FS_INLINE int fs_sample_of(int64_t length) {
  enum { LEAST_BITS = 11, MIDDLE_BITS = 12, MOST_BITS = 17 };
  int bits = fs_floor_log2(length + length / 3) - 4;
  if (bits > MIDDLE_BITS) bits--;
  if (bits < LEAST_BITS) bits = LEAST_BITS;
  if (bits > MOST_BITS) bits = MOST_BITS;
  return FS_SAMPLE + bits;
}

/* The same if the sample only starts the series. A sample of n levels misses mu by about their range over
 * 2 sqrt(n), and half of kT is close enough. */
FS_INLINE int fs_sample_for_series(int64_t length, fs_interval range, double kT) {
  const int half = fs_sample_of(length) - 1;
  const double width = range.most - range.least;
  return width * width < fs_power_of_two(half - FS_SAMPLE) * kT * kT ? half : half + 1;
}

/* To a count that is not monotone, a guess only spares the histogram. On few levels that costs less than
 * trying the series in a gap, which the histogram would have shown. */
FS_INLINE bool fs_gains_from_guess(const fs_method *method, int64_t length) {
  return fs_is_monotone(method->family) || length > 256;
}

/* Reads an eighth of a long system's sample, or from 16 to 256 levels of a short system. */
FS_STEP fs_outline fs_take_outline(fs_spectrum *spectrum, double guess) {
  const int64_t length = spectrum->system.length;
  int bits = fs_floor_log2(length + 128 < 2048 ? length + 128 : 2048) - 3;
  if (spectrum->is_long) bits = fs_sample_of(length) - FS_SAMPLE - 3;

  spectrum->system.sample_stride = fs_sample_stride((int)length);
  const fs_range_pass pass = {.guess = guess};
  double sums[FS_RANGE_SUMS];
  fs_run_range(spectrum, length ? FS_SAMPLE + bits : FS_EVERY_LEVEL, &pass, sums);

  fs_outline outline;
  outline.range = fs_between(sums[FS_RANGE_LOWEST], -sums[FS_RANGE_MINUS_HIGHEST]);
  outline.guess = fs_gains_from_guess(spectrum->method, length) ? guess : FS_NAN;
  outline.neighbours = fs_between(-sums[FS_RANGE_MINUS_BELOW_GUESS], sums[FS_RANGE_ABOVE_GUESS]);
  outline.levels_read = fs_power_of_two(bits);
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

typedef struct {
  fs_interval energies;
  double blur;   /* how wide they might be in a metal, from the bins and the sampling alone */
  double weight; /* between them, about */
} fs_bracket;

/* The energies between which `count` probably ends at kT = 0, among the `levels` levels that `source` holds
 * or samples. `range` is where to resolve it, and an end that lies outside that is infinite. */
FS_STEP fs_bracket fs_bracket_count(fs_spectrum *spectrum, int source, double levels,
                                    const fs_outline *outline, fs_interval range, fs_interval count,
                                    double standard_errors) {
  const double all_ticks = 0x1p24; /* so a level may weigh 128 times the mean before a sum could overflow */
  const double rounding = 0.001;   /* in bins: far more than rounding moves a level's place */
  const int bins = spectrum->bins;
  const double bin_width = (range.most - range.least) * (1 + rounding) * fs_reciprocal(bins - 2);
  const bool resolvable = bin_width > 1e-300 && bin_width < 1e300 && outline->mean_weight > 1e-290;
  fs_bracket bracket = {.energies = fs_everywhere(), .blur = 0, .weight = FS_INFINITY};
  if (!(resolvable && count.most >= count.least)) return bracket;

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

  if (bins_short[0] >= 1)
    bracket.energies.least = range.least + (fs_min(bins_short[0], bins - 1) - (1 + rounding)) * bin_width;
  if (bins_short[1] < bins - 1) bracket.energies.most = range.least + (bins_short[1] + rounding) * bin_width;

  /* The bin of the count's last level, and the weight between the thresholds at a quarter of the mean
   * density. */
  const double between = (pass.thresholds[1] - pass.thresholds[0]) * (1 / all_ticks);
  bracket.blur = bin_width * (1.01 + 4 * bins * between);
  bracket.weight = between * outline->mean_weight * levels;
  return bracket;
}

/* Sampled levels lie over 8 times their mean spacing apart only once in 300 times. */
FS_INLINE fs_bracket fs_bracket_guess(const fs_outline *outline) {
  const double spacing = (outline->range.most - outline->range.least) * fs_reciprocal(outline->levels_read);
  const fs_bracket bracket = {.energies = outline->neighbours, .blur = 8 * spacing, .weight = FS_INFINITY};
  return bracket;
}

/* Notes what a bracket says about mu. A gap matters once it is over 4 kT wide, or half of that where
 * the count need not rise in it. */
FS_INLINE void fs_set_bracket(const fs_method *method, fs_window *window, const fs_bracket *bracket,
                              const fs_outline *outline, const fs_demand *demand) {
  const double least = fs_max(bracket->energies.least, outline->range.least);
  const double most = fs_min(bracket->energies.most, outline->range.most);
  window->bracket = bracket->energies;
  window->likely_mu = fs_midpoint(least, most);
  if (window->is_guessed)
    window->likely_mu = outline->guess;
  else if (demand->excess != 0) /* the middle has half of it */
    window->likely_mu += 0.5 * demand->excess * fs_reciprocal(bracket->weight) * (most - least);
  window->may_be_gap = most - least - bracket->blur > (fs_is_monotone(method->family) ? 4 : 2) * demand->kT;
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

/* How far past the bracket levels are kept. */
FS_INLINE double fs_kept_reach(const fs_demand *demand, const fs_window *window) {
  return window->smears_all ? 0.0 : demand->reach;
}

/* The energies that serve the demand, as far as the window still has them. */
FS_INLINE fs_interval fs_edges_for(const fs_demand *demand, const fs_window *window) {
  const double reach = fs_kept_reach(demand, window);
  const fs_interval bracket = isnan(demand->count.least) ? fs_nowhere() : window->bracket;
  const double least = fs_min(demand->mu.least, bracket.least) - reach;
  const double most = fs_max(demand->mu.most, bracket.most) + reach;
  return fs_between(fs_max(least, window->edges.least), fs_min(most, window->edges.most));
}

/* A bracket of 2.5 standard errors misses one time in 80, and the reach makes up for most of those. */
FS_INLINE double fs_standard_errors(const fs_demand *demand, const fs_window *window) {
  if (demand->width > FS_USUAL_WIDTH) return 7.5;
  return window->smears_all ? 3.5 : 2.5;
}

FS_INLINE bool fs_expects_series(const fs_demand *demand, const fs_window *window) {
  return demand->for_series && !window->may_be_gap;
}

FS_INLINE bool fs_expects_search(const fs_demand *demand, const fs_window *window) {
  return !fs_expects_series(demand, window) || demand->for_band_edges;
}

/* Fractions of a window's width. */
#define FS_CLEARLY_NARROWER 0.7
#define FS_MUCH_NARROWER 0.4

/* The search takes many passes over the kept levels, and so gains from any narrower window. After an
 * overflow, or for the few passes of the series, it must be clearly narrower, and for a cheap series
 * more so. */
FS_INLINE bool fs_is_worth_selecting_again(const fs_demand *demand, const fs_window *window, bool is_cheap,
                                           double width, double last_width) {
  const bool overflowed = window->source == FS_EVERY_LEVEL;
  if (overflowed) return width < FS_CLEARLY_NARROWER * last_width;
  if (fs_expects_search(demand, window)) return true;
  return width < (is_cheap ? FS_MUCH_NARROWER : FS_CLEARLY_NARROWER) * last_width;
}

/* Keeps the levels that serve the demand.
 *
 * A long system is selected twice: by its sample, and then by all that the first round kept. A guess takes
 * the place of both brackets. If the levels do not fit, the window stays the whole system.
 *
 * Where keeping them would not repay the series, none are kept, or only those that the band edges need. */
FS_STEP fs_window fs_select(fs_spectrum *spectrum, const fs_outline *outline, const fs_demand *demand) {
  const int64_t length = spectrum->system.length;
  fs_interval range = outline->range;
  double levels = (int)length;

  /* The share of the levels in reach of mu, if they lie evenly. From half on, keeping them costs the
   * series more than it saves. Fermi-Dirac's is so cheap that a quarter is too much, once they leave the
   * cache. */
  const double share_in_reach = 2 * demand->reach * fs_reciprocal(range.most - range.least);
  const double margin = demand->for_series ? 0.8 : 1.0; /* a sweep has more to gain by trying */
  const bool fits = !(fs_min(share_in_reach, 2) * levels > margin * spectrum->capacity);
  const bool is_cheap = spectrum->method->family == FS_FERMI;
  const bool repays = fits && share_in_reach < (spectrum->is_long && is_cheap ? 0.25 : 0.5);

  const int sample =
      demand->for_series && !repays ? fs_sample_for_series(length, range, demand->kT) : fs_sample_of(length);

  fs_window window = fs_whole_system();
  window.rounder = fs_rounder(fs_max(demand->count.most, 0));
  const bool may_smear_all = demand->reach > 0 && demand->width < FS_FULL_WIDTH;
  window.smears_all = may_smear_all && !fits;
  window.is_guessed =
      fs_contains(fs_between(range.least - demand->reach, range.most + demand->reach), outline->guess);
  bool may_be_bad = false;

  double last_width = FS_INFINITY;
  for (int round = 0; round < (spectrum->is_long ? 2 : 1); round++) {
    /* No bracket can make the window narrower than twice the reach. */
    const bool may_narrow = 2 * fs_kept_reach(demand, &window) < FS_CLEARLY_NARROWER * last_width;
    if (round > 0 && !fs_expects_search(demand, &window) && !may_narrow) break;
    const double dropped = window.below_high + window.below_low;
    const fs_interval count = fs_between(demand->count.least - dropped, demand->count.most - dropped);
    const int source = round == 0 && spectrum->is_long ? sample : window.source;
    const fs_bracket bracket = window.is_guessed
                                   ? fs_bracket_guess(outline)
                                   : fs_bracket_count(spectrum, source, levels, outline, range, count,
                                                      fs_standard_errors(demand, &window));
    fs_set_bracket(spectrum->method, &window, &bracket, outline, demand);
    if (round == 0 && fs_expects_series(demand, &window) && !repays) {
      if (!(demand->for_band_edges && may_smear_all)) return window;
      window.smears_all = true;
    }

    const fs_select_pass pass = {.window = fs_edges_for(demand, &window), .rounder = window.rounder};
    const double width = pass.window.most - pass.window.least;
    if (round > 0 && !fs_is_worth_selecting_again(demand, &window, is_cheap, width, last_width)) break;
    last_width = width;

    double sums[FS_SELECT_SUMS];
    fs_run_select(spectrum, window.source, &pass, sums);
    window.lightest = sums[FS_SELECT_LIGHTEST];
    if (round == 0) {
      window.is_counted = true;
      window.total_high = sums[FS_SELECT_WEIGHT];
      may_be_bad =
          !fs_is_finite(sums[FS_SELECT_BELOW_ENERGY] + sums[FS_SELECT_WEIGHT]) || window.lightest < 0;
    }
    if (fs_is_finite(sums[FS_SELECT_KEPT])) {
      levels = sums[FS_SELECT_KEPT];
      spectrum->kept = (int)levels;
      window.source = FS_KEPT_LEVELS;
      window.edges = pass.window;
      window.below_high += sums[FS_SELECT_BELOW_HIGH];
      window.below_low += sums[FS_SELECT_BELOW_LOW];
      window.below_energy += sums[FS_SELECT_BELOW_ENERGY];
    }
    range = fs_between(fs_max(range.least, pass.window.least), fs_min(range.most, pass.window.most));
    if (window.is_guessed) break;
  }
  if (window.is_guessed)
    window.bracket = fs_between(outline->guess - 2 * demand->kT, outline->guess + 2 * demand->kT);

  /* A plain sum of at most 1e9 weights is good to far better than 1e-6. */
  const bool may_be_full = demand->count.most >= window.total_high * (1 - 1e-6);
  if (may_be_bad || may_be_full) fs_survey(spectrum, &window);
  return window;
}

#endif
