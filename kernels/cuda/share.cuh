/* A *share* is some lanes of one warp, with their part of a system's levels and their own list of kept ones.
 * A team has one share or many. This runs a pass over one share. Before including it, define:
 *   FS_SMEARING_DEPTH  how many levels a lane has the registers to smear at once
 *   FS_SHORT_SYSTEMS   whether the team is part of a warp, which bins every level and selects once */
#pragma once

#include "numerics/levels.h"

struct fs_share_of_levels {
  int lane, width;
  unsigned mask;    /* the share's lanes in the warp */
  int index, count; /* of the team's shares, which take tiles of the system in turn */
  double2 *list;    /* the kept levels with their weights, padded to whole tiles */
  int capacity, kept;
  unsigned *bins; /* the histogram, in shared memory */
  int bins_per_lane;
};

/* The lanes that scan a histogram each own a run of bins. One spare word after each 16 spreads them over the
 * banks. */
FS_CONSTANT int fs_bin_address(int bin) {
  return bin + (bin >> 4);
}

/* Levels per lane in a tile. Light passes need many loads in flight; heavy ones should not work on padding. A
 * list holds a whole number of the deepest tiles that read it. */
enum { FS_LIST_DEPTH = 4 };
FS_CONSTANT int fs_tile_depth(fs_pass pass, bool kept, bool weighted) {
  if (fs_pass_smears(pass) || pass == FS_PASS_SURVEY) return kept ? FS_SMEARING_DEPTH : 1;
  if (kept || pass == FS_PASS_RANGE || pass == FS_PASS_COUNT) return FS_LIST_DEPTH;
  if (pass == FS_PASS_SELECT || pass == FS_PASS_HISTOGRAM) return FS_SHORT_SYSTEMS ? 8 : 4;
  return weighted ? 4 : pass == FS_PASS_ESTIMATE ? 12 : 8;
}

template <int depth, bool weighted, class Load>
FS_INLINE void fs_load_weights(const fs_system &system, double equal, double *w, Load load) {
  if (weighted && system.weights) {
    FS_UNROLL
    for (int j = 0; j < depth; j++) w[j] = load(j);
  } else {
    FS_UNROLL
    for (int j = 0; j < depth; j++) w[j] = equal;
  }
}

template <int depth, class Body>
FS_INLINE void fs_for_kept_tiles(const fs_share_of_levels &share, Body body) {
  const double2 *list = share.list + share.lane;
#pragma unroll 1
  for (int first = 0; first < share.kept; first += depth * share.width) {
    double e[depth], w[depth];
    FS_UNROLL
    for (int j = 0; j < depth; j++) {
      const double2 pair = list[first + j * share.width];
      e[j] = pair.x, w[j] = pair.y;
    }
    body(first, e, w);
  }
}

/* Calls body(first, levels, weights) for each tile, with all lanes in step. `first` is the index of the
 * lane's first level, and the next ones are share.width apart. Estimating goes backward, so that the pass
 * after it starts on levels that are still in L2. */
template <fs_pass pass, int depth, bool weighted, class Body>
FS_INLINE void fs_for_tiles(const fs_share_of_levels &share, const fs_system &system,
                            const fs_request &request, Body body) {
  const bool sampled = (pass == FS_PASS_RANGE || (pass == FS_PASS_HISTOGRAM && !FS_SHORT_SYSTEMS)) &&
                       request.source >= FS_SAMPLE;
  const bool streams =
      (pass == FS_PASS_HISTOGRAM && FS_SHORT_SYSTEMS) || pass == FS_PASS_SELECT || pass >= FS_PASS_ESTIMATE;
  const bool last_read = pass == FS_PASS_SELECT || pass == FS_PASS_EXPAND;
  const double weight = pass == FS_PASS_ESTIMATE ? 1.0 : system.weight;
  const int length = sampled ? 1 << (request.source - FS_SAMPLE) : int(system.length);
  const int tile = depth * share.width, last_whole = system.single ? -1 : length - tile;
  int step = tile * share.count, first = tile * share.index;
  if (pass == FS_PASS_ESTIMATE && first < length) {
    first += (length - 1 - first) / step * step;
    step = -step;
  }
#pragma unroll 1
  for (; unsigned(first) < unsigned(length); first += step) {
    const int at = first + share.lane;
    double e[depth], w[depth];
    if (streams && first <= last_whole) {
      const double *levels = (const double *)system.levels + at, *weights = system.weights + at;
      FS_UNROLL
      for (int j = 0; j < depth; j++)
        e[j] = last_read ? __ldcs(levels + j * share.width) : __ldg(levels + j * share.width);
      fs_load_weights<depth, weighted>(system, weight, w,
                                       [&](int j) { return __ldg(weights + j * share.width); });
    } else {
      const auto index = [&](int j) {
        const int place = min(at + j * share.width, length - 1);
        return sampled ? fs_sample_index(request.source, place, int(system.length)) : place;
      };
      if (system.single) {
        FS_UNROLL
        for (int j = 0; j < depth; j++) e[j] = __ldg((const float *)system.levels + index(j));
      } else {
        FS_UNROLL
        for (int j = 0; j < depth; j++) e[j] = __ldg((const double *)system.levels + index(j));
      }
      fs_load_weights<depth, weighted>(system, weight, w,
                                       [&](int j) { return __ldg(system.weights + index(j)); });
      FS_UNROLL
      for (int j = 0; j < depth; j++) {
        const bool padding = at + j * share.width >= length;
        e[j] = padding && !weighted ? request.anchor + request.reach : e[j];
        w[j] = padding ? 0.0 : w[j];
      }
    }
    body(at, e, w);
  }
}

/* The sum of `own` over the share's lanes up to this one. */
FS_INLINE unsigned fs_running_sum(const fs_share_of_levels &share, unsigned own) {
  FS_UNROLL
  for (int distance = 1; distance < 32; distance *= 2) {
    if (distance >= 4 && distance >= share.width) break;
    const unsigned more = __shfl_up_sync(share.mask, own, distance, share.width);
    own += share.lane >= distance ? more : 0;
  }
  return own;
}

/* Appends a tile's levels that lie inside the window. Selecting again overwrites the list, but only where
 * every lane has read it. A list that overflows is of no use, so its end is written over. Votes among parts
 * of a warp run one after another, so those share out the places by a running sum. */
template <int depth>
FS_INLINE int fs_keep_tile(const fs_share_of_levels &share, const fs_request &request, const double *e,
                           const double *w, int kept, double *sums) {
  __syncwarp(share.mask);
  unsigned inside = 0;
  FS_UNROLL
  for (int j = 0; j < depth; j++) {
    const bool keep = fs_select_level(&request, e[j], w[j], sums);
    inside |= keep ? 1U << j : 0;
    if (FS_SHORT_SYSTEMS) continue;
    const unsigned votes = __ballot_sync(share.mask, keep);
    const unsigned place = min(kept + __popc(votes & ((1U << share.lane) - 1)), share.capacity - 1);
    if (keep) share.list[place] = double2{e[j], w[j]};
    kept += __popc(votes);
  }
  if (!FS_SHORT_SYSTEMS) return kept;
  const int end = kept + fs_running_sum(share, __popc(inside));
  double2 *next = share.list + (min(end, share.capacity) - __popc(inside));
  FS_UNROLL
  for (int j = 0; j < depth; j++)
    if (inside >> j & 1) *next++ = double2{e[j], w[j]};
  return __shfl_sync(share.mask, end, share.width - 1, share.width);
}

template <fs_pass pass> FS_INLINE double fs_join(int k, double a, double b) {
  return k < fs_pass_minima(pass) ? fs_min(a, b) : a + b;
}

/* Every lane gets the share's sums. */
template <fs_pass pass, fs_family family, bool weighted = true>
FS_INLINE void fs_sum_share(fs_share_of_levels &share, const fs_system &system, const fs_method &method,
                            const fs_request &request, double *sums) {
  constexpr int count = pass == FS_PASS_HISTOGRAM ? 0
                        : pass == FS_PASS_SELECT  ? FS_SELECT_KEPT
                                                  : fs_pass_sums(pass);
  float rough[FS_ESTIMATE_SUMS] = {};
  int kept = 0;
  FS_UNROLL
  for (int k = 0; k < count; k++) sums[k] = k < fs_pass_minima(pass) ? FS_INFINITY : 0.0;
  const auto add_tile = [&](int first, const auto &e, const auto &w) {
    constexpr int depth = sizeof e / sizeof *e;
    if constexpr (pass == FS_PASS_SELECT) kept = fs_keep_tile<depth>(share, request, e, w, kept, sums);
    FS_UNROLL
    for (int j = 0; j < depth; j++) {
      [[maybe_unused]] const int index = first + j * share.width;
      [[maybe_unused]] const double d = fs_level_distance(pass, &request, e[j], w[j]),
                                    decay = fs_level_decay(pass, family, &request, d),
                                    ratio = fs_level_ratio(pass, family, &request, d, decay);
      if constexpr (pass == FS_PASS_HISTOGRAM) {
        const int bin = fs_bin_of(&request, share.bins_per_lane * share.width, e[j]);
        atomicAdd(share.bins + fs_bin_address(bin), unsigned(fs_ticks_of(&request, w[j])));
      } else if constexpr (pass == FS_PASS_OCCUPY) {
        if (index < system.length)
          system.occupations[index] = fs_occupation(family, &method, &request, d, decay, ratio);
      } else if constexpr (pass == FS_PASS_ESTIMATE) {
        fs_estimate_level(&request, e[j], weighted ? float(w[j]) : 1.0F, rough);
      } else {
        fs_add_level(pass, family, weighted, &method, &request, e[j], w[j], d, decay, ratio, sums);
      }
    }
  };
  constexpr bool takes_kept = pass != FS_PASS_RANGE && pass != FS_PASS_SURVEY && pass < FS_PASS_OCCUPY &&
                              !(FS_SHORT_SYSTEMS && pass <= FS_PASS_SELECT);
  if (takes_kept && __builtin_expect(request.source == FS_KEPT_LEVELS, pass > FS_PASS_SELECT))
    fs_for_kept_tiles<fs_tile_depth(pass, true, true)>(share, add_tile);
  else
    fs_for_tiles<pass, fs_tile_depth(pass, false, weighted), weighted>(share, system, request, add_tile);
  fs_finish_lane(pass, weighted, sums);
  FS_UNROLL
  for (int k = 0; k < (pass == FS_PASS_ESTIMATE ? count : 0); k++) sums[k] = rough[k];
  for (int distance = share.width / 2; count && distance; distance /= 2) {
    FS_UNROLL
    for (int k = 0; k < count; k++)
      sums[k] = fs_join<pass>(k, sums[k], __shfl_xor_sync(share.mask, sums[k], distance));
  }
  if (pass != FS_PASS_SELECT) return;
  share.kept = kept;
  for (int i = kept + share.lane;
       i < min(share.capacity, ((kept - 1) | (FS_LIST_DEPTH * share.width - 1)) + 1); i += share.width)
    share.list[i] = double2{0, 0};
  sums[FS_SELECT_KEPT] = kept > share.capacity ? FS_INFINITY : kept;
  __syncwarp(share.mask);
}

/* The same for a family, or for whether there are weights, that is known only now. */
template <fs_pass pass>
FS_INLINE void fs_pass_over(fs_family family, fs_share_of_levels &share, const fs_system &system,
                            const fs_method &method, const fs_request &request, double *sums) {
  if constexpr (fs_pass_smears(pass)) {
    if (family == FS_UNSMEARED && pass != FS_PASS_TAILS)
      fs_sum_share<pass, FS_UNSMEARED>(share, system, method, request, sums);
    else if (family == FS_FERMI)
      fs_sum_share<pass, FS_FERMI>(share, system, method, request, sums);
    else if (family == FS_GAUSS)
      fs_sum_share<pass, FS_GAUSS>(share, system, method, request, sums);
    else if (family == FS_FEW_TERMS)
      fs_sum_share<pass, FS_FEW_TERMS>(share, system, method, request, sums);
    else
      fs_sum_share<pass, FS_MANY_TERMS>(share, system, method, request, sums);
  } else if (pass >= FS_PASS_ESTIMATE && !system.weights) {
    if constexpr (pass >= FS_PASS_ESTIMATE)
      fs_sum_share<pass, FS_FERMI, false>(share, system, method, request, sums);
  } else {
    fs_sum_share<pass, FS_FERMI>(share, system, method, request, sums);
  }
}

FS_INLINE void fs_clear_bins(const fs_share_of_levels &share) {
  for (int i = share.lane; i < fs_bin_address(share.bins_per_lane * share.width); i += share.width)
    share.bins[i] = 0;
}

/* How many bins, with those below them, hold less than each threshold. */
FS_INLINE void fs_find_thresholds(const fs_share_of_levels &share, const fs_request &request,
                                  double *passed) {
  const int first = share.lane * share.bins_per_lane;
  unsigned own = 0;
  FS_UNROLL
  for (int i = 0; i < share.bins_per_lane; i++) own += share.bins[fs_bin_address(first) + fs_bin_address(i)];
  unsigned below = fs_running_sum(share, own) - own;
  const unsigned low = fs_clamped_int(request.thresholds[0], INT32_MAX),
                 high = fs_clamped_int(request.thresholds[1], INT32_MAX);
  unsigned counts = 0;
  FS_UNROLL
  for (int i = 0; i < share.bins_per_lane; i++) {
    below += share.bins[fs_bin_address(first) + fs_bin_address(i)];
    counts += (below < low) + (below < high ? 0x10000 : 0);
  }
  for (int distance = share.width / 2; distance; distance /= 2)
    counts += __shfl_xor_sync(share.mask, counts, distance);
  passed[0] = counts & 0xffff;
  passed[1] = counts >> 16;
}
