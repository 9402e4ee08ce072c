/* *Bins* reduce any number of levels to what a Fermi-Dirac sum needs of them. Each covers a small part of kT,
 * and keeps its levels' count, their least and greatest, and their first three moments. Bins for transport
 * keep four moments of each of the levels' products in place of those three.
 *
 * Every cell is an integer that only additions or maxima change. So the bits do not depend on the order of
 * the levels, and any threads, GPUs or processes can share the work. */
#ifndef FS_BANDS_BINS_H
#define FS_BANDS_BINS_H

#include "transport/products.h"

enum { FS_BIN_POWERS = 4, FS_BIN_ENDS = 2 };

/* Bin number b holds the levels from (first + b) / per_width up to the next such bound. Zeros are empty. */
typedef struct {
  double per_width; /* a power of two, so that no level is rounded into another bin */
  int64_t first, count;
  int sums_per_bin;           /* the count, and then the moments */
  double scales[FS_PRODUCTS]; /* the integer that stands for 1 in each product; without products, the first */
  int64_t *ends;              /* [count][FS_BIN_ENDS]; see fs_note_ends */
  int64_t *sums;              /* [count][sums_per_bin] */
} fs_bins;

FS_CONSTANT int64_t fs_bin_cells(const fs_bins *bins) {
  return bins->count * (FS_BIN_ENDS + bins->sums_per_bin);
}

/* The same bins in other memory, of fs_bin_cells. */
FS_CONSTANT fs_bins fs_bins_in(fs_bins bins, int64_t *cells) {
  bins.ends = cells;
  bins.sums = cells + bins.count * FS_BIN_ENDS;
  return bins;
}

/* A CPU's threads have bins of their own, and a GPU's share them. */
FS_INLINE void fs_add_to_cell(int64_t *cell, int64_t amount) {
#ifdef __CUDACC__
  atomicAdd((unsigned long long *)cell, (unsigned long long)amount);
#else
  *cell += amount;
#endif
}

FS_INLINE void fs_raise_cell(int64_t *cell, int64_t value) {
#ifdef __CUDACC__
  if (value > __ldcg((const long long *)cell)) atomicMax((long long *)cell, (long long)value);
#else
  *cell = value > *cell ? value : *cell;
#endif
}

/* A number's place among all doubles, counted from 0. */
FS_INLINE int64_t fs_ordinal_of(double value) {
  const int64_t magnitude = (int64_t)fs_bits(fabs(value));
  return value < 0 ? -magnitude : magnitude;
}

/* A bin's two ends count the doubles from its least level up to its upper bound, and from below its lower
 * bound up to its greatest level. Both are positive, and both are maxima. */
FS_INLINE void fs_note_ends(int64_t *ends, double scaled_level, double lower_bound) {
  const int64_t ordinal = fs_ordinal_of(scaled_level);
  fs_raise_cell(&ends[0], fs_ordinal_of(lower_bound + 1) - ordinal);
  fs_raise_cell(&ends[1], ordinal - fs_ordinal_of(lower_bound) + 1);
}

FS_INLINE bool fs_bins_hold(const fs_bins *bins, double level) {
  const double scaled = level * bins->per_width;
  return scaled >= (double)bins->first && scaled < (double)(bins->first + bins->count);
}

/* Adds the term to the first cell, and to each next one `place` times what the last one got. */
FS_INLINE void fs_add_moments(int64_t *cells, double term, double place, int count) {
  FS_UNROLL
  for (int k = 0; k < count; k++) {
    fs_add_to_cell(cells + k, (int64_t)rint(term));
    term *= place;
  }
}

/* Adds a level that stands for that many, unless it is outside. `products` is NULL for bins without them. The
 * moments are in the level's place in its bin, from -1 to 1. */
FS_INLINE void fs_add_to_bins(const fs_bins *bins, double level, int images, const double *products) {
  if (!fs_bins_hold(bins, level)) return;
  const double scaled = level * bins->per_width;
  const double lower_bound = floor(scaled);
  const int64_t bin = (int64_t)lower_bound - bins->first;
  const double place = 2 * (scaled - lower_bound) - 1;
  fs_note_ends(bins->ends + bin * FS_BIN_ENDS, scaled, lower_bound);
  int64_t *cell = bins->sums + bin * bins->sums_per_bin;
  fs_add_to_cell(cell++, images);
  if (!products) {
    fs_add_moments(cell, images * bins->scales[0] * place, place, FS_BIN_POWERS - 1);
    return;
  }
  FS_UNROLL
  for (int p = 0; p < FS_PRODUCTS; p++)
    fs_add_moments(cell + (ptrdiff_t)p * FS_BIN_POWERS, images * bins->scales[p] * products[p], place,
                   FS_BIN_POWERS);
}

#ifndef __CUDACC__
/* Adds `other`, which covers the same levels, to `bins`. */
static inline void fs_merge_bins(const fs_bins *bins, const fs_bins *other) {
  const int64_t width = bins->sums_per_bin;
  for (int64_t bin = 0; bin < bins->count; bin++) {
    if (!other->ends[bin * FS_BIN_ENDS]) continue;
    for (int64_t i = bin * FS_BIN_ENDS; i < (bin + 1) * FS_BIN_ENDS; i++)
      fs_raise_cell(&bins->ends[i], other->ends[i]);
    for (int64_t i = bin * width; i < (bin + 1) * width; i++) bins->sums[i] += other->sums[i];
  }
}
#endif

#endif
