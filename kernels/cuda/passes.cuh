/* Each pass over one portion. A pass is chosen by the type of its arguments. fs_sum_portion gives each lane
 * the sums of its own levels, and fs_run_on_portion gives every lane those of the portion. */
#pragma once

#include "cuda/tiles.cuh"
#include "numerics/passes/count.h"
#include "numerics/passes/estimate.h"
#include "numerics/passes/expand.h"
#include "numerics/passes/histogram.h"
#include "numerics/passes/observe.h"
#include "numerics/passes/occupy.h"
#include "numerics/passes/range.h"
#include "numerics/passes/select.h"
#include "numerics/passes/survey.h"
#include <type_traits>

/* How many sums a pass has, and how many of those are minima. */
template <int count_of_sums, int count_of_minima = 0> struct fs_has_sums {
  static constexpr int sums = count_of_sums;
  static constexpr int minima = count_of_minima;
};
template <class Pass> struct fs_about;
template <> struct fs_about<fs_range_pass> : fs_has_sums<FS_RANGE_SUMS, FS_RANGE_MINIMA> {};
template <> struct fs_about<fs_histogram_pass> : fs_has_sums<0> {};
template <> struct fs_about<fs_select_pass> : fs_has_sums<FS_SELECT_SUMS, FS_SELECT_MINIMA> {};
template <> struct fs_about<fs_survey_pass> : fs_has_sums<FS_SURVEY_SUMS> {};
template <> struct fs_about<fs_count_pass> : fs_has_sums<FS_COUNT_SUMS, FS_COUNT_MINIMA> {};
template <> struct fs_about<fs_tails_pass> : fs_has_sums<FS_TAILS_SUMS> {};
template <> struct fs_about<fs_observe_pass> : fs_has_sums<FS_OBSERVE_SUMS> {};
template <> struct fs_about<fs_occupy_pass> : fs_has_sums<0> {};
template <> struct fs_about<fs_estimate_pass> : fs_has_sums<FS_ESTIMATE_SUMS> {};
template <> struct fs_about<fs_expand_pass> : fs_has_sums<FS_EXPAND_SUMS, FS_EXPAND_MINIMA> {};

/* What every pass reads. */
struct fs_pass_input {
  const fs_system &system;
  const fs_method &method;
  int source;
  __device__ fs_defaults defaults() const { return {.weight = system.weight, .padding = 0}; }
};

/* For a pass that mostly reads kept levels, and the system only if nothing was dropped. `how` is for a short
 * system, since a long one always comes through the ring. */
template <int kept_depth, int system_depth, unsigned how = FS_PLAIN_READ, class Portion, class Body>
FS_INLINE void fs_for_window_tiles(const Portion &portion, const fs_pass_input &input, Body body) {
  if (__builtin_expect(input.source == FS_KEPT_LEVELS, true))
    fs_for_kept_tiles<kept_depth>(portion, input.system, body);
  else if constexpr (Portion::is_short)
    fs_for_system_tiles<system_depth, how>(portion, input.system, input.source, input.defaults(), body);
  else
    fs_compute_on_tiles<system_depth, FS_STREAMED>(portion, input.system, input.defaults(), body);
}

/* How many levels a lane has the registers to smear at once. */
template <class Portion> constexpr int fs_smearing_depth = Portion::is_short ? 2 : 1;

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_range_pass &pass,
                              double *sums) {
  const auto add = [&](double level, double weight) { fs_add_to_range(&pass, level, weight, sums); };
  fs_for_system_tiles<4, FS_MAY_SAMPLE>(portion, input.system, input.source, input.defaults(),
                                        fs_for_each_level(add));
}

/* The lanes that scan a histogram each own a run of bins. One spare word after each 16 spreads them over the
 * banks. */
FS_CONSTANT int fs_bin_address(int bin) {
  return bin + (bin >> 4);
}

/* A short system bins every level, and a long one a sample or its kept levels. */
template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_histogram_pass &pass,
                              double *) {
  const auto body = fs_for_each_level([&](double level, double weight) {
    const int bin = fs_bin_of(&pass, portion.bins_per_lane * portion.lanes.size, level);
    atomicAdd(portion.bins + fs_bin_address(bin), unsigned(fs_ticks_of(&pass, weight)));
  });
  if constexpr (Portion::is_short)
    fs_for_system_tiles<8, FS_STREAMED>(portion, input.system, input.source, input.defaults(), body);
  else if (input.source == FS_KEPT_LEVELS)
    fs_for_kept_tiles<FS_LIST_DEPTH>(portion, input.system, body);
  else
    fs_for_system_tiles<8, FS_MAY_SAMPLE | FS_LAST_READ>(portion, input.system, input.source,
                                                         input.defaults(), body);
}

FS_INLINE void fs_clear_bins(const fs_team &lanes, unsigned *bins, int bins_per_lane) {
  for (int i = lanes.rank; i < fs_bin_address(bins_per_lane * lanes.size); i += lanes.size) bins[i] = 0;
}

/* What fs_run_histogram gives, from the filled bins. Both counts travel in one word. */
FS_INLINE void fs_find_thresholds(const fs_team &lanes, const unsigned *bins, int bins_per_lane,
                                  const fs_histogram_pass &pass, double *bins_short) {
  const unsigned *own_bins = bins + fs_bin_address(lanes.rank * bins_per_lane);
  unsigned own = 0;
  FS_UNROLL
  for (int i = 0; i < bins_per_lane; i++) own += own_bins[fs_bin_address(i)];

  const unsigned lower = fs_clamped_int(pass.thresholds[0], INT32_MAX);
  const unsigned upper = fs_clamped_int(pass.thresholds[1], INT32_MAX);
  unsigned below = fs_running_sum(lanes, own) - own;
  unsigned counts = 0;
  FS_UNROLL
  for (int i = 0; i < bins_per_lane; i++) {
    below += own_bins[fs_bin_address(i)];
    counts += (below < lower ? 1 : 0) + (below < upper ? 1 << 16 : 0);
  }
  for (int distance = lanes.size / 2; distance; distance /= 2)
    counts += __shfl_xor_sync(lanes.mask, counts, distance);
  bins_short[0] = counts & 0xffff;
  bins_short[1] = counts >> 16;
}

template <bool with_weights>
FS_INLINE void fs_put_in_list(double2 *list, unsigned place, double level, double weight) {
  if (with_weights)
    list[place] = make_double2(level, weight);
  else
    ((double *)list)[place] = level;
}

/* These two add a tile to a selection's sums, append its levels that are to be kept to the `kept` earlier
 * ones, and return the new number. A list that overflows is of no use, so it need not get its last levels. A
 * whole warp finds each level's place by a vote. */
template <bool with_weights, int depth>
FS_INLINE int fs_keep_tile(const fs_portion<false> &portion, const fs_select_pass &pass,
                           const fs_tile<depth> &tile, int kept, double *sums) {
  const unsigned earlier_lanes = (1U << portion.lanes.rank) - 1;
  FS_UNROLL
  for (int j = 0; j < depth; j++) {
    const bool keep = fs_add_to_selection(&pass, tile.levels[j], tile.weights[j], sums);
    const unsigned votes = __ballot_sync(FS_WHOLE_WARP, keep);
    const unsigned place = min(kept + __popc(votes & earlier_lanes), portion.capacity - 1);
    if (keep) fs_put_in_list<with_weights>(portion.list, place, tile.levels[j], tile.weights[j]);
    kept += __popc(votes);
  }
  return kept;
}

/* Votes among parts of a warp would run one after another, so those take a running sum for the whole tile. */
template <bool, int depth>
FS_INLINE int fs_keep_tile(const fs_portion<true> &portion, const fs_select_pass &pass,
                           const fs_tile<depth> &tile, int kept, double *sums) {
  unsigned marks = 0;
  FS_UNROLL
  for (int j = 0; j < depth; j++)
    marks |= fs_add_to_selection(&pass, tile.levels[j], tile.weights[j], sums) ? 1U << j : 0;
  const int end = kept + fs_running_sum(portion.lanes, __popc(marks));
  if (end > portion.capacity) marks = 0;
  double2 *next = portion.list + (min(end, portion.capacity) - __popc(marks));
  FS_UNROLL
  for (int j = 0; j < depth; j++)
    if (marks >> j & 1) *next++ = make_double2(tile.levels[j], tile.weights[j]);
  return __shfl_sync(portion.lanes.mask, end, portion.lanes.size - 1, portion.lanes.size);
}

/* Selects, and pads the list to whole tiles. */
template <bool with_weights, class Portion>
FS_INLINE void fs_fill_list(Portion &portion, const fs_pass_input &input, const fs_select_pass &pass,
                            double *sums) {
  constexpr unsigned how = FS_STREAMED | FS_LAST_READ | (with_weights ? 0 : FS_UNWEIGHTED);
  const fs_team &lanes = portion.lanes;
  int kept = 0;
  const auto body = [&](const auto &tile) {
    kept = fs_keep_tile<with_weights>(portion, pass, tile, kept, sums);
  };

  /* Only a long system selects again from its list. That overwrites the list, but only where every lane has
   * read it. */
  [[maybe_unused]] const auto in_place = [&](const auto &tile) {
    __syncwarp();
    body(tile);
  };
  __syncwarp(lanes.mask);
  if constexpr (Portion::is_short)
    fs_for_system_tiles<8, how>(portion, input.system, input.source, input.defaults(), body);
  else if (__builtin_expect(input.source == FS_KEPT_LEVELS, false))
    fs_for_kept_tiles<FS_LIST_DEPTH>(portion, input.system, in_place);
  else
    fs_compute_on_tiles<8, how | (with_weights ? FS_WEIGHTED : 0)>(portion, input.system, input.defaults(),
                                                                   body);

  const int padded = ((kept - 1) | (FS_LIST_DEPTH * lanes.size - 1)) + 1;
  for (int i = kept + lanes.rank; i < min(portion.capacity, padded); i += lanes.size)
    fs_put_in_list<with_weights>(portion.list, i, 0, 0);
  portion.kept = kept;
  __syncwarp(lanes.mask);
}

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_select_pass &pass,
                              double *sums) {
  if (fs_keeps_weights(!Portion::is_short, &input.system))
    fs_fill_list<true>(portion, input, pass, sums);
  else
    fs_fill_list<false>(portion, input, pass, sums);
  fs_finish_selection(sums);
  if (portion.lanes.rank == 0)
    sums[FS_SELECT_KEPT] = portion.kept > portion.capacity ? FS_INFINITY : portion.kept;
}

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_survey_pass &pass,
                              double *sums) {
  const auto add = [&](double level, double weight) { fs_add_to_survey(&pass, level, weight, sums); };
  fs_for_system_tiles<1, FS_PLAIN_READ>(portion, input.system, input.source, input.defaults(),
                                        fs_for_each_level(add));
}

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_count_pass &pass,
                              double *sums) {
  const auto add = [&](double level, double weight) { fs_add_to_count(&pass, level, weight, sums); };
  fs_for_window_tiles<FS_LIST_DEPTH, 4>(portion, input, fs_for_each_level(add));
}

template <class Portion>
FS_INLINE void fs_sum_in_family(fs_family family, Portion &portion, const fs_pass_input &input,
                                const fs_tails_pass &pass, double *sums) {
  const auto add = [&](double level, double weight) {
    fs_add_to_tails(family, &input.method, &pass, level, weight, sums);
  };
  if (family == FS_FERMI) /* it reaches so far that it often reads the whole system */
    fs_for_window_tiles<2, Portion::is_short ? 2 : 4, FS_STREAMED>(portion, input, fs_for_each_level(add));
  else
    fs_for_window_tiles<fs_smearing_depth<Portion>, 1>(portion, input, fs_for_each_level(add));
}

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_tails_pass &pass,
                              double *sums) {
  FS_WITH_SMEARED_FAMILY(pass.family, fs_sum_in_family, portion, input, pass, sums);
}

template <class Portion>
FS_INLINE void fs_sum_in_family(fs_family family, Portion &portion, const fs_pass_input &input,
                                const fs_observe_pass &pass, double *sums) {
  const auto add = [&](double level, double weight) {
    fs_add_to_observation(family, &input.method, &pass, level, weight, sums);
  };
  if (fs_series_terms(family) > 0) /* one level's sums take all the registers */
    fs_for_window_tiles<1, 1>(portion, input, fs_for_each_level(add));
  else
    fs_for_window_tiles<fs_smearing_depth<Portion>, 1>(portion, input, fs_for_each_level(add));
}

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_observe_pass &pass,
                              double *sums) {
  FS_WITH_FAMILY(pass.family, fs_sum_in_family, portion, input, pass, sums);
}

template <class Portion>
FS_INLINE void fs_occupy_in_family(fs_family family, Portion &portion, const fs_pass_input &input,
                                   const fs_occupy_pass &pass) {
  constexpr int depth = Portion::is_short ? 2 : 4;
  const auto body = [&](const fs_tile<depth> &tile) {
    FS_UNROLL
    for (int j = 0; j < depth; j++) {
      const int index = tile.first + j * portion.lanes.size;
      const double occupation = fs_occupation(family, &input.method, &pass, tile.levels[j]);
      if (index < input.system.length) __stcs(input.system.occupations + index, occupation);
    }
  };
  fs_for_system_tiles<depth, FS_STREAMED | FS_LAST_READ | FS_BACKWARD | FS_UNWEIGHTED>(
      portion, input.system, input.source, input.defaults(), body);
}

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_occupy_pass &pass,
                              double *) {
  FS_WITH_FAMILY(pass.family, fs_occupy_in_family, portion, input, pass);
}

/* The estimate and the expansion are often a system's only passes, so they stream it. Fermi-Dirac is cheap
 * enough to gain from a loop of its own for a system without weights. */
template <class Portion>
FS_INLINE void fs_sum_in_family(fs_family family, Portion &portion, const fs_pass_input &input,
                                const fs_estimate_pass &pass, double *sums) {
  constexpr unsigned how = FS_STREAMED | FS_BACKWARD;
  const fs_defaults defaults = {.weight = 1, .padding = pass.padding};
  float moments[FS_MOST_MOMENTS] = {};
  const auto weighted = fs_for_each_level([&](double level, double weight) {
    fs_add_to_moments(family, fs_rough_distance(family, &pass, level), float(weight), moments);
  });
  const auto unweighted = fs_for_each_level([&](double level, double) {
    fs_add_to_moments(family, fs_rough_distance(family, &pass, level), 1.0F, moments);
  });
  if (input.source == FS_KEPT_LEVELS)
    fs_for_kept_tiles<Portion::is_short ? 2 : FS_LIST_DEPTH, Portion::is_short ? FS_PLAIN_READ : FS_BACKWARD>(
        portion, input.system, weighted);
  else if (family == FS_FERMI && !input.system.weights)
    fs_compute_on_tiles<Portion::is_short ? 12 : 8, how | FS_UNWEIGHTED>(portion, input.system, defaults,
                                                                         unweighted);
  else if (family == FS_FERMI)
    fs_compute_on_tiles<Portion::is_short ? 4 : 8, how | FS_WEIGHTED>(portion, input.system, defaults,
                                                                      weighted);
  else
    fs_compute_on_tiles<4, how>(portion, input.system, defaults, weighted);
  fs_add_moments_to_estimate(family, &input.method, moments, sums);
}

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_estimate_pass &pass,
                              double *sums) {
  FS_WITH_SMEARED_FAMILY(pass.family, fs_sum_in_family, portion, input, pass, sums);
}

template <class Portion>
FS_INLINE void fs_sum_in_family(fs_family family, Portion &portion, const fs_pass_input &input,
                                const fs_expand_pass &pass, double *sums) {
  constexpr unsigned how = FS_STREAMED | FS_LAST_READ;
  const fs_defaults defaults = {.weight = 1, .padding = pass.centre.anchor + pass.reach};
  double moments[FS_MOST_EXPANDED_MOMENTS] = {};
  const auto weighted = fs_for_each_level([&](double level, double weight) {
    if (family == FS_FERMI)
      fs_add_to_fermi_dirac_expansion(true, &pass, level, weight, sums);
    else
      fs_add_to_hermite_expansion(family, &input.method, &pass, level, weight, sums, moments);
  });
  const auto unweighted = fs_for_each_level(
      [&](double level, double) { fs_add_to_fermi_dirac_expansion(false, &pass, level, 1, sums); });
  if (input.source == FS_KEPT_LEVELS) {
    fs_for_kept_tiles<fs_smearing_depth<Portion>>(portion, input.system, weighted);
  } else if (family == FS_FERMI && input.system.weights) {
    fs_compute_on_tiles<4, how | FS_WEIGHTED>(portion, input.system, defaults, weighted);
  } else if (family == FS_FERMI) {
    fs_start_product(sums);
    fs_compute_on_tiles<8, how | FS_UNWEIGHTED>(portion, input.system, defaults, unweighted);
    fs_take_logarithm_of_product(sums);
  } else if (Portion::is_short || input.system.weights) {
    fs_compute_on_tiles<fs_smearing_depth<Portion>, how>(portion, input.system, defaults, weighted);
  } else if (family == FS_GAUSS) { /* constant weights leave registers for more levels */
    fs_compute_on_tiles<4, how | FS_UNWEIGHTED>(portion, input.system, defaults, weighted);
  } else {
    fs_compute_on_tiles<1, how | FS_UNWEIGHTED>(portion, input.system, defaults, weighted);
  }
  if (family == FS_FERMI)
    fs_finish_fermi_dirac_expansion(&pass, sums);
  else
    fs_finish_hermite_expansion(family, &input.method, &pass, moments, sums);
}

template <class Portion>
FS_INLINE void fs_sum_portion(Portion &portion, const fs_pass_input &input, const fs_expand_pass &pass,
                              double *sums) {
  FS_WITH_SMEARED_FAMILY(pass.family, fs_sum_in_family, portion, input, pass, sums);
}

template <class Portion, class Pass>
FS_INLINE void fs_run_on_portion(Portion &portion, const fs_pass_input &input, const Pass &pass,
                                 double *sums) {
  constexpr int count = fs_about<Pass>::sums;
  constexpr int minima = fs_about<Pass>::minima;
  fs_start_sums(sums, count, minima);
  fs_sum_portion(portion, input, pass, sums);
  if constexpr (count > 0) fs_join_lanes<count, minima>(portion.lanes, sums);
}
