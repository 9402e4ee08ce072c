/* Each pass over one tile, written for the compiler to vectorise. Each function here is an fs_run's add_tile.
 * It copies its arguments, so that the compiler knows that no sum overwrites them. */
#ifndef FS_CPU_PASSES_H
#define FS_CPU_PASSES_H

#include "cpu/tiles.h"
#include "numerics/passes/count.h"
#include "numerics/passes/estimate.h"
#include "numerics/passes/expand.h"
#include "numerics/passes/histogram.h"
#include "numerics/passes/observe.h"
#include "numerics/passes/occupy.h"
#include "numerics/passes/range.h"
#include "numerics/passes/select.h"
#include "numerics/passes/survey.h"

static void fs_range_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  const fs_range_pass pass = *(const fs_range_pass *)run->arguments;
  _Alignas(64) double sums[FS_RANGE_SUMS * FS_LANES];
  fs_start_lanes(sums, FS_RANGE_SUMS, FS_RANGE_MINIMA);
  FS_FOR_EACH_LANE (tile)
    fs_add_to_range(&pass, tile->levels[start + lane], tile->weights[start + lane], sums + lane);
  fs_join_lanes(sums, FS_RANGE_SUMS, FS_RANGE_MINIMA, totals);
}

static void fs_histogram_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  (void)totals;
  const fs_histogram_pass pass = *(const fs_histogram_pass *)run->arguments;
  const int bin_count = run->bin_count;
  const int count = tile->count;
  uint32_t *bins = run->bins;
  int bin[FS_TILE];
  int ticks[FS_TILE];
  FS_FOR_EACH_LANE (tile) {
    bin[start + lane] = fs_bin_of(&pass, bin_count, tile->levels[start + lane]);
    ticks[start + lane] = fs_ticks_of(&pass, tile->weights[start + lane]);
  }
  for (int i = 0; i < count; i++) bins[bin[i]] += (uint32_t)ticks[i];
}

/* Adds up to 64 levels to the sums. Returns a bit for each one that is to be kept. */
FS_INLINE uint64_t fs_mark_levels(const fs_select_pass *pass, const double *levels, const double *weights,
                                  int count, double *sums) {
  uint64_t marks[FS_LANES] = {0};
  uint64_t bits[FS_LANES];
  for (int lane = 0; lane < FS_LANES; lane++) bits[lane] = (uint64_t)1 << lane;
  for (int start = 0; start < 64 && start < count; start += FS_LANES) {
    FS_SIMD
    for (int lane = 0; lane < FS_LANES; lane++) {
      const bool keep = fs_add_to_selection(pass, levels[start + lane], weights[start + lane], sums + lane);
      marks[lane] |= keep ? bits[lane] : 0;
      bits[lane] <<= FS_LANES;
    }
  }
  uint64_t marked = 0;
  for (int lane = 0; lane < FS_LANES; lane++) marked |= marks[lane];
  return marked;
}

/* Marks 64 levels at a time and then copies the marked ones, which costs one hard branch for each 64. */
static void fs_selection_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  const fs_select_pass pass = *(const fs_select_pass *)run->arguments;
  int64_t kept = (int64_t)totals[FS_SELECT_KEPT];
  _Alignas(64) double sums[FS_SELECT_KEPT * FS_LANES];
  fs_start_lanes(sums, FS_SELECT_KEPT, FS_SELECT_MINIMA);
  for (int first = 0; first < tile->count; first += 64) {
    const double *levels = tile->levels + first;
    const double *weights = tile->weights + first;
    uint64_t marked = fs_mark_levels(&pass, levels, weights, tile->count - first, sums);
    for (; marked; marked &= marked - 1) {
      const int index = __builtin_ctzll(marked);
      run->kept_levels[kept] = levels[index];
      run->kept_weights[kept] = weights[index];
      kept++;
    }
  }
  for (int lane = 0; lane < FS_LANES; lane++) fs_finish_selection(sums + lane);
  fs_join_lanes(sums, FS_SELECT_KEPT, FS_SELECT_MINIMA, totals);
  totals[FS_SELECT_KEPT] = (double)kept;
}

static void fs_survey_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  const fs_survey_pass pass = *(const fs_survey_pass *)run->arguments;
  _Alignas(64) double sums[FS_SURVEY_SUMS * FS_LANES];
  fs_start_lanes(sums, FS_SURVEY_SUMS, 0);
  FS_FOR_EACH_LANE (tile)
    fs_add_to_survey(&pass, tile->levels[start + lane], tile->weights[start + lane], sums + lane);
  fs_join_lanes(sums, FS_SURVEY_SUMS, 0, totals);
}

static void fs_count_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  const fs_count_pass pass = *(const fs_count_pass *)run->arguments;
  _Alignas(64) double sums[FS_COUNT_SUMS * FS_LANES];
  fs_start_lanes(sums, FS_COUNT_SUMS, FS_COUNT_MINIMA);
  FS_FOR_EACH_LANE (tile)
    fs_add_to_count(&pass, tile->levels[start + lane], tile->weights[start + lane], sums + lane);
  fs_join_lanes(sums, FS_COUNT_SUMS, FS_COUNT_MINIMA, totals);
}

/* A tile's levels as smearing.h wants them. */
typedef struct {
  _Alignas(64) double distance[FS_TILE];
  double decay[FS_TILE], ratio[FS_TILE];
} fs_smeared_tile;

/* With `any_weight`, a level of weight 0 is smeared like the others. */
FS_INLINE void fs_smear_tile(fs_family family, const fs_centre *centre, fs_tail_scale scale, bool any_weight,
                             const fs_tile *tile, fs_smeared_tile *smeared) {
  FS_FOR_EACH_LANE (tile) {
    const int i = start + lane;
    const double weight = any_weight ? 1.0 : tile->weights[i];
    smeared->distance[i] = fs_distance_if_present(centre, scale, tile->levels[i], weight);
    smeared->decay[i] = fs_tail_decay(family, smeared->distance[i], centre->beta, scale);
  }
  FS_FOR_EACH_LANE (tile) {
    const int i = start + lane;
    smeared->ratio[i] = fs_tail_ratio(family, smeared->distance[i], centre->beta, smeared->decay[i], scale);
  }
}

FS_INLINE void fs_tails_in_family(fs_family family, const fs_run *run, const fs_tile *tile, double *totals) {
  const fs_tails_pass pass = *(const fs_tails_pass *)run->arguments;
  fs_smeared_tile smeared;
  _Alignas(64) double sums[FS_TAILS_SUMS * FS_LANES];
  fs_smear_tile(family, &pass.centre, pass.scale, false, tile, &smeared);
  fs_start_lanes(sums, FS_TAILS_SUMS, 0);
  FS_FOR_EACH_LANE (tile) {
    const int i = start + lane;
    fs_add_smeared_to_tails(family, run->method, &pass, tile->levels[i], tile->weights[i],
                            smeared.distance[i], smeared.decay[i], smeared.ratio[i], sums + lane);
  }
  fs_join_lanes(sums, FS_TAILS_SUMS, 0, totals);
}

static void fs_tails_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  FS_WITH_SMEARED_FAMILY(((const fs_tails_pass *)run->arguments)->family, fs_tails_in_family, run, tile,
                         totals);
}

FS_INLINE void fs_observation_in_family(fs_family family, const fs_run *run, const fs_tile *tile,
                                        double *totals) {
  const fs_observe_pass pass = *(const fs_observe_pass *)run->arguments;
  fs_smeared_tile smeared;
  _Alignas(64) double sums[FS_OBSERVE_SUMS * FS_LANES];
  fs_smear_tile(family, &pass.centre, fs_unscaled(), false, tile, &smeared);
  fs_start_lanes(sums, FS_OBSERVE_SUMS, 0);
  FS_FOR_EACH_LANE (tile) {
    const int i = start + lane;
    fs_add_smeared_to_observation(family, run->method, &pass, tile->levels[i], tile->weights[i],
                                  smeared.distance[i], smeared.decay[i], smeared.ratio[i], sums + lane);
  }
  fs_join_lanes(sums, FS_OBSERVE_SUMS, 0, totals);
}

static void fs_observation_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  FS_WITH_FAMILY(((const fs_observe_pass *)run->arguments)->family, fs_observation_in_family, run, tile,
                 totals);
}

FS_INLINE void fs_occupations_in_family(fs_family family, const fs_run *run, const fs_tile *tile) {
  const fs_occupy_pass pass = *(const fs_occupy_pass *)run->arguments;
  double *occupations = run->system->occupations + tile->first;
  fs_smeared_tile smeared;
  fs_smear_tile(family, &pass.centre, fs_unscaled(), true, tile, &smeared);
  for (int start = 0; start < tile->count; start += FS_LANES) {
    double vector[FS_LANES];
    FS_SIMD
    for (int lane = 0; lane < FS_LANES; lane++) {
      const int i = start + lane;
      vector[lane] = fs_smeared_occupation(family, run->method, &pass, smeared.distance[i], smeared.decay[i],
                                           smeared.ratio[i]);
    }
    if (start + FS_LANES <= tile->count)
      memcpy(occupations + start, vector, sizeof vector);
    else
      memcpy(occupations + start, vector, (size_t)(tile->count - start) * sizeof *vector);
  }
}

static void fs_occupations_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  (void)totals;
  FS_WITH_FAMILY(((const fs_occupy_pass *)run->arguments)->family, fs_occupations_in_family, run, tile);
}

/* The levels become floats first, padded to whole vectors of those. */
FS_INLINE void fs_estimate_in_family(fs_family family, const fs_run *run, const fs_tile *tile,
                                     double *totals) {
  const fs_estimate_pass pass = *(const fs_estimate_pass *)run->arguments;
  _Alignas(64) float distances[FS_TILE + FS_LANES];
  _Alignas(64) float weights[FS_TILE + FS_LANES];
  const int padded = (int)fs_divide_up(tile->count, FS_LANES) * FS_LANES;
  FS_SIMD
  for (int i = 0; i < padded; i++) distances[i] = fs_rough_distance(family, &pass, tile->levels[i]);
  if (run->system->weights || tile->count < FS_TILE) {
    FS_SIMD
    for (int i = 0; i < padded; i++) weights[i] = (float)tile->weights[i];
  } else { /* a whole tile without weights has no padding, and nothing to convert */
    for (int i = 0; i < FS_TILE; i++) weights[i] = 1;
  }
  memset(distances + padded, 0, FS_LANES * sizeof(float));
  memset(weights + padded, 0, FS_LANES * sizeof(float));

  _Alignas(64) float exponentials[FS_TILE + FS_LANES];
  for (int start = 0; start < tile->count; start += FS_FLOAT_LANES) {
    FS_SIMD
    for (int lane = 0; lane < FS_FLOAT_LANES; lane++)
      exponentials[start + lane] = fs_rough_exponential(family, distances[start + lane]);
  }

  _Alignas(64) float lanes[FS_MOST_MOMENTS * FS_FLOAT_LANES];
  FS_UNROLL
  for (int k = 0; k < fs_moment_count(family); k++)
    memset(lanes + (ptrdiff_t)k * FS_FLOAT_LANES, 0, FS_FLOAT_LANES * sizeof(float));
  for (int start = 0; start < tile->count; start += FS_FLOAT_LANES) {
    FS_SIMD
    for (int lane = 0; lane < FS_FLOAT_LANES; lane++)
      fs_add_exponential_to_moments(family, distances[start + lane], weights[start + lane],
                                    exponentials[start + lane], lanes + lane);
  }

  float moments[FS_MOST_MOMENTS];
  FS_UNROLL
  for (int k = 0; k < fs_moment_count(family); k++)
    moments[k] = fs_sum_of_float_lanes(lanes + (ptrdiff_t)k * FS_FLOAT_LANES);
  fs_add_moments_to_estimate(family, run->method, moments, totals);
}

static void fs_estimate_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  FS_WITH_SMEARED_FAMILY(((const fs_estimate_pass *)run->arguments)->family, fs_estimate_in_family, run, tile,
                         totals);
}

FS_INLINE void fs_fermi_dirac_expansion(bool weighted, const fs_run *run, const fs_tile *tile, double *sums) {
  const fs_expand_pass pass = *(const fs_expand_pass *)run->arguments;
  _Alignas(64) double distance[FS_TILE];
  _Alignas(64) double numerator[FS_TILE];
  _Alignas(64) double denominator[FS_TILE];
  FS_FOR_EACH_LANE (tile) {
    const int i = start + lane;
    const double level = fs_expanded_level(weighted, &pass, tile->levels[i], tile->weights[i]);
    distance[i] = fs_expanded_distance(FS_FERMI, &pass, level);
    const fs_fraction tail = fs_expanded_tail(&pass, distance[i]);
    numerator[i] = tail.numerator;
    denominator[i] = tail.denominator;
  }
  for (int lane = 0; !weighted && lane < FS_LANES; lane++) fs_start_product(sums + lane);
  FS_FOR_EACH_LANE (tile) {
    const int i = start + lane;
    const double level = fs_expanded_level(weighted, &pass, tile->levels[i], tile->weights[i]);
    const fs_fraction tail = {.numerator = numerator[i], .denominator = denominator[i]};
    fs_add_tail_to_expansion(weighted, level, tile->weights[i], distance[i], tail, sums + lane);
  }

  if (!weighted) { /* the first lane takes the others' products, so that the tile needs one logarithm */
    double *products = &FS_SUM(FS_EXPAND_ENTROPY);
    for (int lane = 1; lane < FS_LANES; lane++) {
      products[0] *= products[lane];
      products[lane] = 0;
    }
    fs_take_logarithm_of_product(sums);
  }
  for (int lane = 0; lane < FS_LANES; lane++) fs_finish_fermi_dirac_expansion(&pass, sums + lane);
}

FS_INLINE void fs_hermite_expansion(fs_family family, const fs_run *run, const fs_tile *tile, double *sums) {
  const fs_expand_pass pass = *(const fs_expand_pass *)run->arguments;
  fs_smeared_tile smeared;
  FS_FOR_EACH_LANE (tile) {
    const int i = start + lane;
    const double level = fs_expanded_level(true, &pass, tile->levels[i], tile->weights[i]);
    smeared.distance[i] = fs_expanded_distance(family, &pass, level);
    smeared.decay[i] = fs_expanded_decay(&pass, smeared.distance[i]);
  }
  FS_FOR_EACH_LANE (tile)
    smeared.ratio[start + lane] = fs_expanded_ratio(&pass, smeared.distance[start + lane]);

  _Alignas(64) double moments[FS_MOST_EXPANDED_MOMENTS * FS_LANES];
  fs_start_lanes(moments, fs_expanded_moment_count(family), 0);
  FS_FOR_EACH_LANE (tile) {
    const int i = start + lane;
    const double level = fs_expanded_level(true, &pass, tile->levels[i], tile->weights[i]);
    fs_add_decay_to_expansion(family, run->method, &pass, level, tile->weights[i], smeared.distance[i],
                              smeared.decay[i], smeared.ratio[i], sums + lane, moments + lane);
  }
  FS_SIMD
  for (int lane = 0; lane < FS_LANES; lane++)
    fs_finish_hermite_expansion(family, run->method, &pass, moments + lane, sums + lane);
}

FS_INLINE void fs_expansion_in_family(fs_family family, const fs_run *run, const fs_tile *tile,
                                      double *totals) {
  _Alignas(64) double sums[FS_EXPAND_SUMS * FS_LANES];
  fs_start_lanes(sums, FS_EXPAND_SUMS, FS_EXPAND_MINIMA);
  if (family != FS_FERMI)
    fs_hermite_expansion(family, run, tile, sums);
  else if (run->system->weights)
    fs_fermi_dirac_expansion(true, run, tile, sums);
  else
    fs_fermi_dirac_expansion(false, run, tile, sums);
  fs_join_lanes(sums, FS_EXPAND_SUMS, FS_EXPAND_MINIMA, totals);
}

static void fs_expansion_of_tile(const fs_run *run, const fs_tile *tile, double *totals) {
  FS_WITH_SMEARED_FAMILY(((const fs_expand_pass *)run->arguments)->family, fs_expansion_in_family, run, tile,
                         totals);
}

#endif
