/* The CPU's passes over a run of levels, written for the compiler to vectorise. */
#ifndef FS_CPU_PASSES_H
#define FS_CPU_PASSES_H

#include "numerics/levels.h"

/* A tile is summed in lanes, and tiles one after another. */
enum { FS_TILE = 64 * FS_LANES, FS_MOST_BINS = 1024 };

/* Up to FS_TILE levels as doubles, with their weights, padded to whole vectors so that every level goes
 * through the same instructions. */
typedef struct {
  const double *levels, *weights;
  int count;
  _Alignas(64) double level_copy[FS_TILE], weight_copy[FS_TILE];
  double d[FS_TILE], decay[FS_TILE], ratio[FS_TILE]; /* only for smearing */
} fs_tile;

/* Levels [first, end) of a system or of its sample. Selecting appends to `kept`. */
typedef struct {
  const fs_method *method;
  const fs_request *request;
  const fs_system *from;
  bool padded; /* the arrays go on with levels of weight 0 to a whole vector */
  int64_t first, end;
  double *kept_levels, *kept_weights;
  uint32_t *bins;
  int bin_count;
} fs_run;

static inline void fs_load_tile(fs_tile *t, const fs_run *run, int64_t first, double equal_weight) {
  const fs_system *from = run->from;
  const int count = t->count = (int)fs_smaller(FS_TILE, run->end - first), source = run->request->source;
  const bool ragged = count % FS_LANES && !run->padded;
  t->levels = t->level_copy;
  t->weights = t->weight_copy;
  for (int i = 0; !from->weights && first == run->first && i < count; i++) t->weight_copy[i] = equal_weight;
  if (source >= FS_SAMPLE) {
    for (int i = 0; i < count; i++) {
      int index = fs_sample_index(source, (int)first + i, (int)from->length);
      t->level_copy[i] = fs_level_at(from, index);
      t->weight_copy[i] = fs_weight_at(from, index);
    }
    return;
  }
  if (from->single)
    for (int i = 0; i < count; i++) t->level_copy[i] = ((const float *)from->levels)[first + i];
  else if (ragged)
    memcpy(t->level_copy, (const double *)from->levels + first, (size_t)count * sizeof(double));
  else
    t->levels = (const double *)from->levels + first;
  if (from->weights && ragged)
    memcpy(t->weight_copy, from->weights + first, (size_t)count * sizeof(double));
  else if (from->weights)
    t->weights = from->weights + first;
  for (int i = count; ragged && i % FS_LANES; i++) {
    t->level_copy[i] = run->request->anchor + run->request->reach;
    t->weight_copy[i] = 0;
  }
}

/* Marks 64 levels at a time and then copies the marked ones, which costs one hard branch for each 64. */
FS_INLINE int fs_select_tile(const fs_request *request, const fs_tile *t, double *levels, double *weights,
                             double *sums) {
  int kept = 0;
  for (int first = 0; first < t->count; first += 64) {
    const double *e = t->levels + first, *w = t->weights + first;
    uint64_t marks[FS_LANES] = {0}, bits[FS_LANES], marked = 0;
    for (int lane = 0; lane < FS_LANES; lane++) bits[lane] = (uint64_t)1 << lane;
    for (int i = 0; i < 64 && first + i < t->count; i += FS_LANES) {
#pragma omp simd
      for (int lane = 0; lane < FS_LANES; lane++) {
        marks[lane] |= fs_select_level(request, e[i + lane], w[i + lane], sums + lane) ? bits[lane] : 0;
        bits[lane] <<= FS_LANES;
      }
    }
    for (int lane = 0; lane < FS_LANES; lane++) marked |= marks[lane];
    for (; marked; marked &= marked - 1, kept++) {
      levels[kept] = e[__builtin_ctzll(marked)];
      weights[kept] = w[__builtin_ctzll(marked)];
    }
  }
  return kept;
}

FS_INLINE void fs_bin_tile(const fs_request *request, const fs_tile *t, uint32_t *bins, int bin_count) {
  int bin[FS_TILE], ticks[FS_TILE];
  for (int i = 0; i < t->count; i += FS_LANES) {
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++) {
      bin[i + lane] = fs_bin_of(request, bin_count, t->levels[i + lane]);
      ticks[i + lane] = fs_ticks_of(request, t->weights[i + lane]);
    }
  }
  for (int i = 0; i < t->count; i++) bins[bin[i]] += (uint32_t)ticks[i];
}

FS_INLINE void fs_smear_tile(fs_pass pass, fs_family family, const fs_request *request, fs_tile *t) {
  const double *e = t->levels, *w = t->weights;
  for (int i = 0; i < t->count; i += FS_LANES) {
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++) {
      t->d[i + lane] = fs_level_distance(pass, request, e[i + lane], w[i + lane]);
      t->decay[i + lane] = fs_level_decay(pass, family, request, t->d[i + lane]);
    }
  }
  for (int i = 0; i < t->count; i += FS_LANES) {
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++)
      t->ratio[i + lane] = fs_level_ratio(pass, family, request, t->d[i + lane], t->decay[i + lane]);
  }
}

FS_INLINE void fs_occupy_tile(fs_family family, const fs_method *method, const fs_request *request,
                              const fs_tile *t, double *occupations) {
  for (int i = 0; i < t->count; i += FS_LANES) {
    double f[FS_LANES];
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++)
      f[lane] =
          fs_occupation(family, method, request, t->d[i + lane], t->decay[i + lane], t->ratio[i + lane]);
    if (i + FS_LANES > t->count)
      memcpy(occupations + i, f, (size_t)(t->count - i) * sizeof *f);
    else
      memcpy(occupations + i, f, sizeof f);
  }
}

FS_INLINE void fs_estimate_tile(const fs_request *request, const fs_tile *t, double *sums) {
  float rough[FS_ESTIMATE_SUMS * FS_LANES] = {0};
  for (int i = 0; i < t->count; i += FS_LANES) {
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++)
      fs_estimate_level(request, t->levels[i + lane], (float)t->weights[i + lane], rough + lane);
  }
  for (int k = 0; k < FS_ESTIMATE_SUMS * FS_LANES; k++) sums[k] = rough[k];
}

FS_INLINE void fs_sum_tile(fs_pass pass, fs_family family, bool weighted, const fs_method *method,
                           const fs_request *request, const fs_tile *t, double *sums) {
  for (int i = 0; i < t->count; i += FS_LANES) {
    const double *e = t->levels + i, *w = t->weights + i;
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++)
      fs_add_level(pass, family, weighted, method, request, e[lane], w[lane], t->d[i + lane],
                   t->decay[i + lane], t->ratio[i + lane], sums + lane);
  }
}

FS_INLINE double fs_join(fs_pass pass, int k, double a, double b) {
  return k < fs_pass_minima(pass) ? fs_min(a, b) : a + b;
}

FS_INLINE void fs_sum_run(fs_pass pass, fs_family family, bool weighted, const fs_run *run, fs_tile *t,
                          double *totals) {
  const fs_request request = *run->request;
  const int count = pass == FS_PASS_HISTOGRAM ? 0 : fs_pass_sums(pass);
  int64_t kept = 0;
  for (int k = 0; k < count; k++) totals[k] = k < fs_pass_minima(pass) ? FS_INFINITY : 0.0;
  for (int64_t first = run->first; first < run->end; first += FS_TILE) {
    _Alignas(64) double sums[FS_MAX_SUMS * FS_LANES];
    FS_UNROLL
    for (int k = 0; k < count; k++)
      for (int lane = 0; lane < FS_LANES; lane++)
        (&FS_LANE(k))[lane] = k < fs_pass_minima(pass) ? FS_INFINITY : 0.0;
    fs_load_tile(t, run, first, pass == FS_PASS_ESTIMATE ? 1.0 : run->from->weight);
    if (fs_pass_smears(pass)) fs_smear_tile(pass, family, &request, t);
    if (pass == FS_PASS_SELECT)
      kept += fs_select_tile(&request, t, run->kept_levels + kept, run->kept_weights + kept, sums);
    else if (pass == FS_PASS_HISTOGRAM)
      fs_bin_tile(&request, t, run->bins, run->bin_count);
    else if (pass == FS_PASS_OCCUPY)
      fs_occupy_tile(family, run->method, &request, t, run->from->occupations + first);
    else if (pass == FS_PASS_ESTIMATE)
      fs_estimate_tile(&request, t, sums);
    else
      fs_sum_tile(pass, family, weighted, run->method, &request, t, sums);
    for (int lane = 0; lane < FS_LANES; lane++) fs_finish_lane(pass, weighted, sums + lane);
    FS_UNROLL
    for (int k = 0; k < count; k++) {
      const double *lanes = &FS_LANE(k);
      double half[FS_LANES / 2];
      for (int lane = 0; lane < FS_LANES / 2; lane++)
        half[lane] = fs_join(pass, k, lanes[lane], lanes[lane + 4]);
      totals[k] =
          fs_join(pass, k, totals[k],
                  fs_join(pass, k, fs_join(pass, k, half[0], half[2]), fs_join(pass, k, half[1], half[3])));
    }
  }
  if (pass == FS_PASS_SELECT) totals[FS_SELECT_KEPT] = (double)kept;
}

FS_INLINE void fs_sum_run_of_family(fs_pass pass, fs_family family, const fs_run *run, fs_tile *t,
                                    double *sums) {
  if (family == FS_UNSMEARED && pass != FS_PASS_TAILS) fs_sum_run(pass, FS_UNSMEARED, true, run, t, sums);
  if (family == FS_FERMI) fs_sum_run(pass, FS_FERMI, true, run, t, sums);
  if (family == FS_GAUSS) fs_sum_run(pass, FS_GAUSS, true, run, t, sums);
  if (family == FS_FEW_TERMS) fs_sum_run(pass, FS_FEW_TERMS, true, run, t, sums);
  if (family == FS_MANY_TERMS) fs_sum_run(pass, FS_MANY_TERMS, true, run, t, sums);
}

static __attribute__((noinline)) void fs_pass_over(fs_pass pass, fs_family family, const fs_run *run,
                                                   double *sums) {
  fs_tile tile, *t = &tile;
  switch (pass) {
  case FS_PASS_RANGE: fs_sum_run(FS_PASS_RANGE, FS_FERMI, true, run, t, sums); break;
  case FS_PASS_HISTOGRAM: fs_sum_run(FS_PASS_HISTOGRAM, FS_FERMI, true, run, t, sums); break;
  case FS_PASS_SELECT: fs_sum_run(FS_PASS_SELECT, FS_FERMI, true, run, t, sums); break;
  case FS_PASS_SURVEY: fs_sum_run(FS_PASS_SURVEY, FS_FERMI, true, run, t, sums); break;
  case FS_PASS_COUNT: fs_sum_run(FS_PASS_COUNT, FS_FERMI, true, run, t, sums); break;
  case FS_PASS_TAILS: fs_sum_run_of_family(FS_PASS_TAILS, family, run, t, sums); break;
  case FS_PASS_OBSERVE: fs_sum_run_of_family(FS_PASS_OBSERVE, family, run, t, sums); break;
  case FS_PASS_OCCUPY: fs_sum_run_of_family(FS_PASS_OCCUPY, family, run, t, sums); break;
  case FS_PASS_ESTIMATE: fs_sum_run(FS_PASS_ESTIMATE, FS_FERMI, true, run, t, sums); break;
  case FS_PASS_EXPAND:
    if (run->from->weights)
      fs_sum_run(FS_PASS_EXPAND, FS_FERMI, true, run, t, sums);
    else
      fs_sum_run(FS_PASS_EXPAND, FS_FERMI, false, run, t, sums);
    break;
  }
}

#endif
