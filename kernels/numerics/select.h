/* Step 1, select: brackets mu by weighted quantiles, and keeps the levels near the bracket. Nothing here is
 * trusted. The later steps bound what was dropped, and ask for a wider window if it matters. */
#ifndef FS_SELECT_H
#define FS_SELECT_H

#include "numerics/pass.h"

/* What the dropped levels may change, as a share of the sum that they belong to: a tenth of the 1e-12 that
 * mu and the energy are promised to. This is its logarithm. */
#define FS_LOG_NEGLIGIBLE (-29.94)

/* What a window is to serve: counts, or given values of mu, or both. NaN stands for none. */
typedef struct {
  fs_interval count, mu;
  double reach;  /* how far the window extends past them */
  double errors; /* how many standard errors of the sample it allows for */
} fs_demand;

typedef struct {
  int source;          /* of the search's passes: FS_KEPT_LEVELS, or FS_EVERY_LEVEL if none was dropped */
  int status;          /* what the levels and weights earn */
  fs_interval edges;   /* the levels outside were dropped; an edge is infinite if none was */
  fs_interval bracket; /* where the counts probably end at kT = 0 */
  double below_high, below_low, below_energy; /* of the levels dropped below; the weight is high + low */
  double total_high, total_low;               /* the same of all; exact only if the count comes near it */
  double lightest;                            /* no weight in the window is less */
  double rounder;                             /* see fs_add_exactly */
} fs_window;

/* What a few levels say about all. */
typedef struct {
  fs_interval range;
  double mean_weight, mean_square; /* the square is in units of the mean's */
} fs_outline;

FS_INLINE fs_interval fs_everywhere(void) {
  fs_interval all = {-FS_INFINITY, FS_INFINITY};
  return all;
}

/* A power of two comfortably above any count that matters. */
FS_INLINE double fs_rounder(double count) {
  return fs_from_bits(fs_bits(fs_min(8 * count, 1e300)) & 0x7ff0000000000000U);
}

FS_INLINE int fs_floor_log2(int64_t count) {
  return (int)(fs_bits((double)(int)count) >> 52) - 1023;
}

/* A Hermite series of degree 2 n, its density and its entropy are all under (u^2 + n + 1)^n e^(-u^2). */
FS_INLINE double fs_log_series_bound(const fs_method *method, double square) {
  if (method->family < FS_FEW_TERMS) return 0;
  return method->degree * (fs_rough_log(square + method->degree + 1) + 0.06);
}

/* In units of kT: the distance at which all of a system's levels together are negligible beside a quarter
 * of an average one, and a little more for the way from the kT = 0 filling to mu. */
FS_INLINE double fs_reach(const fs_method *method, int64_t length) {
  double exponent = fs_rough_log(4.0 * (int)length + 4) - FS_LOG_NEGLIGIBLE;
  if (method->family == FS_FERMI) return exponent + 2;
  exponent += fs_log_series_bound(method, 1.5 * exponent);
  return sqrtf((float)exponent) + 0.3 + method->shift;
}

/* Whether the levels dropped on each side add at most e^limit to any smeared sum. The smearing is centred at
 * request->anchor + request->offset, and scaled for request->depth. */
FS_INLINE bool fs_dropped_at_most(const fs_method *method, const fs_window *window, const fs_request *request,
                                  double limit_below, double limit_above) {
  bool negligible = true;
  FS_UNROLL
  for (int above = 0; above < 2; above++) {
    double edge = above ? window->edges.most : window->edges.least;
    double distance = ((edge - request->anchor) - request->offset) * (above ? 1 : -1);
    double weight = above ? window->total_high + window->total_low : window->below_high + window->below_low;
    double u = fs_in_kT(distance, request->beta);
    double added = fs_rough_log(weight) + 0.06 + fs_log_series_bound(method, u * u) -
                   fs_tail_exponent(method->family, distance, request->depth, request->beta);
    negligible &=
        !fs_is_finite(edge) || (distance > request->depth && added <= (above ? limit_above : limit_below));
  }
  return negligible;
}

/* A thirty-second of a long system, which adds little to reading it. */
FS_INLINE int fs_sample_of(int64_t length) {
  int bits = fs_floor_log2(length + length / 3) - 5;
  return FS_SAMPLE + (bits < 11 ? 11 : bits > 17 ? 17 : bits);
}

FS_ANY_TEAM
FS_STEP fs_outline fs_take_outline(fs_team *team, const fs_method *method) {
  int64_t length = team->system.length;
  int bits = fs_team_samples(team) ? fs_sample_of(length) - FS_SAMPLE - 3
                                   : fs_floor_log2(length + 128 < 2048 ? length + 128 : 2048) - 3;
  fs_request request = fs_request_on(length ? FS_SAMPLE + bits : FS_EVERY_LEVEL);
  double sums[FS_RANGE_SUMS];
  FS_RUN_PASS(team, method, FS_PASS_RANGE, FS_FERMI, &request, sums);
  double mean = sums[FS_RANGE_WEIGHT] * fs_power_of_two(-bits);
  fs_outline outline = {{sums[FS_RANGE_LOWEST], -sums[FS_RANGE_HIGHEST]},
                        mean,
                        sums[FS_RANGE_SQUARES] * fs_reciprocal(sums[FS_RANGE_WEIGHT] * mean)};
  return outline;
}

/* The energies between which `count` probably ends, among `levels` levels that `source` holds or samples.
 * `range` is where to resolve it. An end is infinite if it lies outside that. */
FS_ANY_TEAM
FS_STEP fs_interval fs_bracket(fs_team *team, const fs_method *method, int source, double levels,
                               const fs_outline *outline, fs_interval range, fs_interval count,
                               double errors) {
  const double all_ticks = 0x1p24; /* so a level may weigh 128 times the mean before a sum could overflow */
  int bins = fs_team_bins(team);
  double width = (range.most - range.least) * 1.001 * fs_reciprocal(bins - 2);
  double read = source >= FS_SAMPLE ? fs_power_of_two(source - FS_SAMPLE) : levels;
  if (!(width > 1e-300 && width < 1e300 && outline->mean_weight > 1e-290 && count.most >= count.least))
    return fs_everywhere();
  double per_read = fs_reciprocal(read), per_weight = fs_reciprocal(outline->mean_weight * levels);
  fs_request request = fs_request_on(source);
  request.low = range.least;
  request.bins_per_energy = fs_reciprocal(width);
  request.ticks_per_weight = all_ticks * per_weight * levels * per_read;
  request.most_ticks = fs_clamped_int(0x1p31 * per_read, INT32_MAX);
  FS_UNROLL
  for (int end = 0; end < 2; end++) {
    /* The margin covers each level's rounding to a tick, and the standard error of a sample's weight below.
     */
    double share = (end ? count.most : count.least) * per_weight, margin = 0.5 * read + 1;
    double likely = fs_min(fs_max(share, per_read), 1 - per_read);
    if (source >= FS_SAMPLE)
      margin += errors * all_ticks * sqrtf((float)fabs(likely * (outline->mean_square - likely) * per_read));
    request.thresholds[end] = share * all_ticks + (end ? margin : -margin);
  }
  double passed[FS_HISTOGRAM_SUMS];
  FS_RUN_PASS(team, method, FS_PASS_HISTOGRAM, FS_FERMI, &request, passed);
  fs_interval bracket = {passed[0] < 1 ? -FS_INFINITY
                                       : range.least + (fs_min(passed[0], bins - 1) - 1.001) * width,
                         passed[1] >= bins - 1 ? FS_INFINITY : range.least + (passed[1] + 0.001) * width};
  return bracket;
}

/* Tells bad weights from bad levels, and finds the exact total. */
FS_ANY_TEAM
FS_STEP void fs_survey(fs_team *team, const fs_method *method, fs_window *window) {
  double sums[FS_SURVEY_SUMS];
  fs_request request = fs_request_on(FS_EVERY_LEVEL);
  request.rounder = fs_rounder(fabs(window->total_high));
  FS_RUN_PASS(team, method, FS_PASS_SURVEY, FS_FERMI, &request, sums);
  window->total_high = sums[FS_SURVEY_HIGH];
  window->total_low = sums[FS_SURVEY_LOW];
  window->status = sums[FS_SURVEY_BAD_WEIGHTS] > 0 || !fs_is_finite(window->total_high)
                       ? FERMISOLVE_STATUS_BAD_WEIGHT
                   : sums[FS_SURVEY_BAD_LEVELS] > 0 ? FERMISOLVE_STATUS_BAD_LEVEL
                                                    : FERMISOLVE_STATUS_OK;
}

/* A long system is selected twice: by its sample, and then by all that the first round kept. If the levels
 * do not fit, the window stays the whole system. */
FS_ANY_TEAM
FS_STEP fs_window fs_select(fs_team *team, const fs_method *method, const fs_outline *outline,
                            const fs_demand *demand) {
  int64_t length = team->system.length;
  fs_window window = {FS_EVERY_LEVEL, FERMISOLVE_STATUS_OK, fs_everywhere(), fs_everywhere()};
  window.rounder = fs_rounder(fs_max(demand->count.most, 0));
  fs_interval range = outline->range, tried = window.edges;
  double levels = (int)length;
  bool suspect = false;
  for (int round = 0; round < (fs_team_samples(team) ? 2 : 1); round++) {
    double dropped = window.below_high + window.below_low, sums[FS_SELECT_SUMS];
    fs_interval count = {demand->count.least - dropped, demand->count.most - dropped};
    int source = round == 0 && fs_team_samples(team) ? fs_sample_of(length) : window.source;
    window.bracket = fs_bracket(team, method, source, levels, outline, range, count, demand->errors);

    fs_request request = fs_request_on(window.source);
    bool counted = demand->count.least >= -FS_INFINITY;
    request.low = fs_min(demand->mu.least, counted ? window.bracket.least : FS_INFINITY) - demand->reach;
    request.high = fs_max(demand->mu.most, counted ? window.bracket.most : -FS_INFINITY) + demand->reach;
    request.low = fs_max(request.low, window.edges.least);
    request.high = fs_min(request.high, window.edges.most);
    request.rounder = window.rounder;
    if (round && window.source == FS_EVERY_LEVEL &&
        !(request.high - request.low < 0.7 * (tried.most - tried.least)))
      break;
    FS_RUN_PASS(team, method, FS_PASS_SELECT, FS_FERMI, &request, sums);
    window.lightest = sums[FS_SELECT_LIGHTEST];
    tried.least = request.low;
    tried.most = request.high;
    if (round == 0) {
      window.total_high = sums[FS_SELECT_WEIGHT];
      suspect = !fs_is_finite(sums[FS_SELECT_CHECK] + sums[FS_SELECT_WEIGHT]) || sums[FS_SELECT_LIGHTEST] < 0;
    }
    if (fs_is_finite(sums[FS_SELECT_KEPT])) {
      levels = sums[FS_SELECT_KEPT];
      window.source = FS_KEPT_LEVELS;
      window.edges = tried;
      window.below_high += sums[FS_SELECT_HIGH];
      window.below_low += sums[FS_SELECT_LOW];
      window.below_energy += sums[FS_SELECT_ENERGY];
    }
    range.least = fs_max(range.least, tried.least);
    range.most = fs_min(range.most, tried.most);
  }
  /* A plain sum of at most 1e9 weights is good to far better than 1e-6. */
  if (suspect || demand->count.most >= window.total_high * (1 - 1e-6)) fs_survey(team, method, &window);
  return window;
}

#endif
