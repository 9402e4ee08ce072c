/* One band in one tetrahedron: its corners' levels, and how much of it lies below an energy. */
#ifndef FS_CORNERS_H
#define FS_CORNERS_H

#include "tetrahedra/mesh.h"

/* Kawamura's fit, in 1260ths: what each kind of stencil point adds to its own corner and to the next three.
 */
FS_CONSTANT double fs_fit_factor(int point, int corner) {
  const int factors[5][4] = {
      {1440, 0, 30, 0}, {-38, -28, 17, 7}, {-56, 9, -46, 9}, {-38, 7, 17, -28}, {-18, -18, 12, -18}};
  const int factor = factors[point / 4][(corner - point % 4 + 4) % 4];
  return factor / 1260.0;
}

/* The negative factors' sum: how far a fitted level can overshoot its band, as a share of the band's width.
 */
#define FS_OVERSHOOT 0.23

/* Fills e[4][width] for that many neighbouring bands. `band` points at the first one's level at k-point 0.
 * The fit works on differences, so that a flat band stays flat. */
FS_INLINE void fs_corner_levels(const void *band, bool single, int bands, int points, int width, const int *k,
                                double *e) {
  FS_SIMD
  for (int lane = 0; lane < width; lane++) {
    double origin = 0, a = 0, b = 0, c = 0, d = 0;
    FS_UNROLL
    for (int i = 0; i < points; i++) {
      const int64_t index = (int64_t)k[i] * bands + lane;
      const double level = single ? ((const float *)band)[index] : ((const double *)band)[index];
      if (points == 4) e[i * width + lane] = level;
      if (i == 0) origin = level;
      a += fs_fit_factor(i, 0) * (level - origin), b += fs_fit_factor(i, 1) * (level - origin);
      c += fs_fit_factor(i, 2) * (level - origin), d += fs_fit_factor(i, 3) * (level - origin);
    }
    if (points == 4) continue;
    e[lane] = origin + a, e[width + lane] = origin + b, e[2 * width + lane] = origin + c,
    e[3 * width + lane] = origin + d;
  }
}

/* Both arrays are [4][width]. */
FS_INLINE void fs_sort_corners(const double *e, ptrdiff_t width, double *sorted) {
  FS_SIMD
  for (int lane = 0; lane < width; lane++) {
    const double a = fs_min(e[lane], e[width + lane]), b = fs_max(e[lane], e[width + lane]);
    const double c = fs_min(e[2 * width + lane], e[3 * width + lane]),
                 d = fs_max(e[2 * width + lane], e[3 * width + lane]);
    sorted[lane] = fs_min(a, c);
    sorted[width + lane] = fs_min(fs_max(a, c), fs_min(b, d));
    sorted[2 * width + lane] = fs_max(fs_max(a, c), fs_min(b, d));
    sorted[3 * width + lane] = fs_max(b, d);
  }
}

/* The share below an energy is whole + part, so that a nearly full tetrahedron keeps the digits of its
 * vacancy. */
typedef struct {
  double whole, part, density;
  double weights[4]; /* of the sorted corners */
} fs_cut;

/* For sorted corners with e[0] <= energy < e[3], so that no denominator is 0. */
FS_INLINE fs_cut fs_cut_at(const double *e, double energy) {
  fs_cut cut;
  double *w = cut.weights, per_width = 1 / (e[3] - e[0]);
  cut.whole = energy >= e[2];
  if (energy < e[1]) {
    double a = (energy - e[0]) / (e[1] - e[0]), b = (energy - e[0]) / (e[2] - e[0]),
           c = (energy - e[0]) * per_width;
    cut.part = a * b * c;
    cut.density = 3 * a * b * per_width;
    w[1] = cut.part * a / 4, w[2] = cut.part * b / 4, w[3] = cut.part * c / 4;
  } else if (energy < e[2]) {
    double a = (energy - e[0]) / (e[2] - e[0]), b = (energy - e[0]) * per_width,
           c = (energy - e[1]) / (e[2] - e[1]), d = (energy - e[1]) / (e[3] - e[1]);
    double p = a * b, q = (1 - a) * b * c, r = (1 - b) * c * d;
    cut.part = p + q + r;
    cut.density = 3 * (a * (1 - c) + c * (1 - d)) * per_width;
    w[1] = (p + q * (2 - c) + r * (3 - c - d)) / 4, w[2] = (p * a + q * (a + c) + r * c) / 4,
    w[3] = ((p + q) * b + r * (b + d)) / 4;
  } else {
    double a = (e[3] - energy) * per_width, b = (e[3] - energy) / (e[3] - e[1]),
           c = (e[3] - energy) / (e[3] - e[2]);
    cut.part = -a * b * c;
    cut.density = 3 * b * c * per_width;
    w[1] = (1 + cut.part * b) / 4, w[2] = (1 + cut.part * c) / 4, w[3] = (1 + cut.part * (4 - a - b - c)) / 4;
  }
  w[0] = (cut.whole + cut.part) - w[1] - w[2] - w[3];
  return cut;
}

FS_INLINE void fs_add_bloechl_term(const double *e, fs_cut *cut) {
  FS_UNROLL
  for (int i = 0; i < 4; i++)
    cut->weights[i] += cut->density * ((e[0] - e[i]) + (e[1] - e[i]) + (e[2] - e[i]) + (e[3] - e[i])) / 40;
}

/* The weight of an unsorted corner's level. Equal corners have equal weights. */
FS_INLINE double fs_weight_of_corner(const double *sorted, const double *weights, double level) {
  return level == sorted[0]   ? weights[0]
         : level == sorted[1] ? weights[1]
         : level == sorted[2] ? weights[2]
                              : weights[3];
}

#endif
