#include "cpu/vector.h"
#include "numerics/levels.h"

/* Up to FS_TILE levels as doubles, with their weights. A tile that ends in a partial vector is copied and
 * padded with levels that add nothing, so that every level goes through the same instructions. */
typedef struct {
  const double *levels, *weights;
  int count;
  _Alignas(64) double level_copy[FS_TILE], weight_copy[FS_TILE];
} tile;

/* Equal weights are written once, for all tiles of a run of that many levels. */
static void start_tiles(tile *t, const fs_request *request, const fs_system *system, int64_t levels) {
  int count = system->weights ? 0 : levels < FS_TILE ? (int)levels : FS_TILE;
  for (int i = 0; i < count; i++) t->weight_copy[i] = request->weight;
}

static void load_tile(tile *t, const fs_request *request, const fs_system *system, int64_t first, int count) {
  t->count = count;
  t->levels = t->level_copy;
  t->weights = t->weight_copy;
  if (request->sampled) {
    for (int i = 0; i < count; i += 8) {
      int64_t index = fs_sample_index((int)first + i, system->length);
      for (int j = 0; j < 8; j++) t->level_copy[i + j] = fs_level_at(system, index + j);
      if (system->weights) memcpy(t->weight_copy + i, system->weights + index, 8 * sizeof(double));
    }
  } else {
    bool padded = count % FS_LANES;
    if (system->single)
      for (int i = 0; i < count; i++) t->level_copy[i] = ((const float *)system->levels)[first + i];
    else if (padded)
      memcpy(t->level_copy, (const double *)system->levels + first, (size_t)count * sizeof(double));
    else
      t->levels = (const double *)system->levels + first;
    if (system->weights && padded)
      memcpy(t->weight_copy, system->weights + first, (size_t)count * sizeof(double));
    else if (system->weights)
      t->weights = system->weights + first;
  }
  for (int i = count; i % FS_LANES; i++) {
    t->level_copy[i] = request->anchor + request->reach;
    t->weight_copy[i] = 0;
  }
}

FS_INLINE void sum_tile(fs_pass pass, fs_family family, bool weighted, const fs_request *shared,
                        const tile *t, double *totals) {
  const int count = fs_pass_sums(pass, family), minima = fs_pass_minima(pass);
  const fs_request request = *shared;
  _Alignas(64) double sums[FS_MAX_SUMS * FS_LANES];
  _Alignas(64) float coarse[FS_COARSE_SUMS * FS_LANES] = {0};
  for (int k = 0; k < count * FS_LANES; k++) sums[k] = k < minima * FS_LANES ? FS_INFINITY : 0.0;

  /* In one loop, a level's chain of dependent instructions is longer than a core can overlap with others. */
  _Alignas(64) double decay[FS_TILE];
  _Alignas(64) float x[FS_TILE], coarse_decay[FS_TILE];
  for (int i = 0; (pass == FS_PASS_COARSE || pass == FS_PASS_FINE) && i < t->count; i += FS_LANES) {
    const double *e = t->levels + i, *w = t->weights + i;
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++) {
      if (pass == FS_PASS_COARSE) {
        x[i + lane] = fs_coarse_distance(family, &request, e[lane]);
        coarse_decay[i + lane] = fs_coarse_decay(family, x[i + lane]);
      } else {
        decay[i + lane] = fs_fine_decay(family, weighted, &request, e[lane], w[lane]);
      }
    }
  }

  for (int i = 0; i < t->count; i += FS_LANES) {
    const double *e = t->levels + i, *w = t->weights + i;
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++) {
      if (pass == FS_PASS_COARSE)
        fs_coarse_level(family, x[i + lane], (float)w[lane], coarse_decay[i + lane], coarse + lane);
      else if (pass == FS_PASS_FINE)
        fs_fine_level(family, weighted, &request, e[lane], weighted ? w[lane] : 1.0, decay[i + lane],
                      sums + lane);
      else
        fs_add_level(pass, family, weighted, &request, e[lane], w[lane], sums + lane);
    }
  }

  if (pass == FS_PASS_COARSE)
    for (int k = 0; k < count * FS_LANES; k++) sums[k] = coarse[k];
  FS_UNROLL
  for (int k = 0; k < count; k++) {
    bool product = pass == FS_PASS_FINE && family == FS_FERMI && !weighted && k == FS_FERMI_LOG;
    double *lanes = &FS_LANE(k);
    FS_UNROLL
    for (int half = FS_LANES / 2; half > 0; half /= 2)
      for (int lane = 0; lane < half; lane++) {
        double a = lanes[lane], b = lanes[lane + half];
        lanes[lane] = k < minima ? fs_min(a, b) : product ? a + b + a * b : a + b;
      }
  }
  if (pass == FS_PASS_FINE) fs_fine_finish(family, weighted, sums);
  for (int k = 0; k < count; k++)
    totals[k] = k < minima ? fs_min(totals[k], FS_LANE(k)) : totals[k] + FS_LANE(k);
}

FS_INLINE void sum_tile_of_family(fs_pass pass, fs_family family, bool weighted, const fs_request *request,
                                  const tile *t, double *totals) {
  switch (family) {
  case FS_FERMI: sum_tile(pass, FS_FERMI, weighted, request, t, totals); break;
  case FS_GAUSS: sum_tile(pass, FS_GAUSS, weighted, request, t, totals); break;
  case FS_FEW_TERMS: sum_tile(pass, FS_FEW_TERMS, weighted, request, t, totals); break;
  case FS_MANY_TERMS: sum_tile(pass, FS_MANY_TERMS, weighted, request, t, totals); break;
  }
}

static void run_pass(fs_pass pass, fs_family family, const fs_request *request, const fs_system *system,
                     int64_t first, int64_t end, double *sums) {
  tile t;
  start_tiles(&t, request, system, end - first);
  for (int k = 0; k < fs_pass_sums(pass, family); k++) sums[k] = k < fs_pass_minima(pass) ? FS_INFINITY : 0.0;
  for (; first < end; first += FS_TILE) {
    load_tile(&t, request, system, first, end - first < FS_TILE ? (int)(end - first) : FS_TILE);
    switch (pass) {
    case FS_PASS_SPREAD: sum_tile(FS_PASS_SPREAD, FS_FERMI, true, request, &t, sums); break;
    case FS_PASS_SURVEY: sum_tile(FS_PASS_SURVEY, FS_FERMI, true, request, &t, sums); break;
    case FS_PASS_COUNT: sum_tile(FS_PASS_COUNT, FS_FERMI, true, request, &t, sums); break;
    case FS_PASS_TAILS: sum_tile_of_family(FS_PASS_TAILS, family, true, request, &t, sums); break;
    case FS_PASS_OBSERVABLES: sum_tile_of_family(FS_PASS_OBSERVABLES, family, true, request, &t, sums); break;
    case FS_PASS_COARSE:
      if (family == FS_FERMI)
        sum_tile(FS_PASS_COARSE, FS_FERMI, true, request, &t, sums);
      else
        sum_tile(FS_PASS_COARSE, FS_GAUSS, true, request, &t, sums);
      break;
    case FS_PASS_FINE:
      if (system->weights)
        sum_tile_of_family(FS_PASS_FINE, family, true, request, &t, sums);
      else
        sum_tile_of_family(FS_PASS_FINE, family, false, request, &t, sums);
      break;
    }
  }
}

FS_INLINE void fill_tile(fs_family family, const fs_request *shared, const tile *t, double *occupations) {
  const fs_request request = *shared;
  for (int i = 0; i < t->count; i += FS_LANES) {
    const double *e = t->levels + i;
    double f[FS_LANES];
#pragma omp simd
    for (int lane = 0; lane < FS_LANES; lane++) f[lane] = fs_occupation(family, &request, e[lane]);
    if (i + FS_LANES > t->count)
      memcpy(occupations + i, f, (size_t)(t->count - i) * sizeof *f);
    else
      memcpy(occupations + i, f, sizeof f);
  }
}

static void write_occupations(fs_family family, const fs_request *request, const fs_system *system,
                              int64_t first, int64_t end) {
  tile t;
  for (; first < end; first += FS_TILE) {
    load_tile(&t, request, system, first, end - first < FS_TILE ? (int)(end - first) : FS_TILE);
    double *occupations = system->occupations + first;
    switch (family) {
    case FS_FERMI: fill_tile(FS_FERMI, request, &t, occupations); break;
    case FS_GAUSS: fill_tile(FS_GAUSS, request, &t, occupations); break;
    case FS_FEW_TERMS: fill_tile(FS_FEW_TERMS, request, &t, occupations); break;
    case FS_MANY_TERMS: fill_tile(FS_MANY_TERMS, request, &t, occupations); break;
    }
  }
}

const fs_vector_unit FS_VECTOR_UNIT = {FS_VECTOR_NAME, run_pass, write_occupations};
