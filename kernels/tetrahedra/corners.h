/* One band in one tetrahedron: its corners' levels, and how much of it lies below an energy. */
#ifndef FS_CORNERS_H
#define FS_CORNERS_H

#include "tetrahedra/mesh.h"

/* Kawamura's fit: what a point of the stencil adds to a corner. The table has a row for each kind of point,
 * with what it adds to its own corner and to the next three, in 1260ths. */
FS_CONSTANT double fs_fit_factor(int point, int corner) {
  const int factors[5][4] = {
      {1440, 0, 30, 0}, {-38, -28, 17, 7}, {-56, 9, -46, 9}, {-38, 7, 17, -28}, {-18, -18, 12, -18}};
  const int factor = factors[point / 4][(corner - point % 4 + 4) % 4];
  return factor / 1260.0;
}

/* The negative factors' sum: how far a fitted level can overshoot its band, over the band's width. */
#define FS_OVERSHOOT 0.23

/* Fills corners[4][width] for that many neighbouring bands. `band` points at the first one's level at k-point
 * 0, and `single` says that it is a float. The fit works on differences, so that a flat band stays flat. */
FS_INLINE void fs_corner_levels(const void *band, bool single, int bands, int points, int width,
                                const int *kpoints, double *corners) {
  FS_SIMD
  for (int lane = 0; lane < width; lane++) {
    double origin = 0;
    double first = 0;
    double second = 0;
    double third = 0;
    double fourth = 0;
    FS_UNROLL
    for (int i = 0; i < points; i++) {
      const int64_t index = (int64_t)kpoints[i] * bands + lane;
      const double level = single ? ((const float *)band)[index] : ((const double *)band)[index];
      if (points == 4) corners[i * width + lane] = level;
      if (i == 0) origin = level;
      first += fs_fit_factor(i, 0) * (level - origin);
      second += fs_fit_factor(i, 1) * (level - origin);
      third += fs_fit_factor(i, 2) * (level - origin);
      fourth += fs_fit_factor(i, 3) * (level - origin);
    }
    if (points == 4) continue;
    corners[lane] = origin + first;
    corners[width + lane] = origin + second;
    corners[2 * width + lane] = origin + third;
    corners[3 * width + lane] = origin + fourth;
  }
}

/* A sorting network. Both arrays are [4][width]. */
FS_INLINE void fs_sort_corners(const double *corners, ptrdiff_t width, double *sorted) {
  FS_SIMD
  for (int lane = 0; lane < width; lane++) {
    const double first_low = fs_min(corners[lane], corners[width + lane]);
    const double first_high = fs_max(corners[lane], corners[width + lane]);
    const double second_low = fs_min(corners[2 * width + lane], corners[3 * width + lane]);
    const double second_high = fs_max(corners[2 * width + lane], corners[3 * width + lane]);
    const double higher_low = fs_max(first_low, second_low);
    const double lower_high = fs_min(first_high, second_high);
    sorted[lane] = fs_min(first_low, second_low);
    sorted[width + lane] = fs_min(higher_low, lower_high);
    sorted[2 * width + lane] = fs_max(higher_low, lower_high);
    sorted[3 * width + lane] = fs_max(first_high, second_high);
  }
}

/* A tetrahedron's *cut* by an energy. The fraction of it below is whole + part, so that a nearly full one
 * keeps the digits of its vacancy. */
typedef struct {
  double whole, part;
  double density;    /* that fraction's derivative */
  double weights[4]; /* of the sorted corners; they add up to the fraction */
} fs_cut;

/* In the three cases below, each letter is how far along one edge the energy lies. Here a small tetrahedron
 * is filled, at the lowest corner. */
FS_INLINE void fs_cut_near_bottom(const double *e, double energy, double per_width, fs_cut *cut) {
  const double a = (energy - e[0]) / (e[1] - e[0]);
  const double b = (energy - e[0]) / (e[2] - e[0]);
  const double c = (energy - e[0]) * per_width;
  cut->part = a * b * c;
  cut->density = 3 * a * b * per_width;
  cut->weights[1] = cut->part * a / 4;
  cut->weights[2] = cut->part * b / 4;
  cut->weights[3] = cut->part * c / 4;
}

/* A wedge is filled, which is three tetrahedra of volumes p, q and r. */
FS_INLINE void fs_cut_in_middle(const double *e, double energy, double per_width, fs_cut *cut) {
  const double a = (energy - e[0]) / (e[2] - e[0]);
  const double b = (energy - e[0]) * per_width;
  const double c = (energy - e[1]) / (e[2] - e[1]);
  const double d = (energy - e[1]) / (e[3] - e[1]);
  const double p = a * b;
  const double q = (1 - a) * b * c;
  const double r = (1 - b) * c * d;
  cut->part = p + q + r;
  cut->density = 3 * (a * (1 - c) + c * (1 - d)) * per_width;
  cut->weights[1] = (p + q * (2 - c) + r * (3 - c - d)) / 4;
  cut->weights[2] = (p * a + q * (a + c) + r * c) / 4;
  cut->weights[3] = ((p + q) * b + r * (b + d)) / 4;
}

/* A small tetrahedron is vacant, at the highest corner. */
FS_INLINE void fs_cut_near_top(const double *e, double energy, double per_width, fs_cut *cut) {
  const double a = (e[3] - energy) * per_width;
  const double b = (e[3] - energy) / (e[3] - e[1]);
  const double c = (e[3] - energy) / (e[3] - e[2]);
  cut->part = -a * b * c;
  cut->density = 3 * b * c * per_width;
  cut->weights[1] = (1 + cut->part * b) / 4;
  cut->weights[2] = (1 + cut->part * c) / 4;
  cut->weights[3] = (1 + cut->part * (4 - a - b - c)) / 4;
}

/* For sorted corners with e[0] <= energy < e[3], so that no denominator is 0. */
FS_INLINE fs_cut fs_cut_at(const double *e, double energy) {
  const double per_width = 1 / (e[3] - e[0]);
  fs_cut cut;
  cut.whole = energy >= e[2];
  if (energy < e[1])
    fs_cut_near_bottom(e, energy, per_width, &cut);
  else if (energy < e[2])
    fs_cut_in_middle(e, energy, per_width, &cut);
  else
    fs_cut_near_top(e, energy, per_width, &cut);
  cut.weights[0] = (cut.whole + cut.part) - cut.weights[1] - cut.weights[2] - cut.weights[3];
  return cut;
}

/* Bloechl's correction for the bands' curvature, which moves weight between the corners. */
FS_INLINE void fs_add_bloechl_term(const double *e, fs_cut *cut) {
  FS_UNROLL
  for (int i = 0; i < 4; i++)
    cut->weights[i] += cut->density * ((e[0] - e[i]) + (e[1] - e[i]) + (e[2] - e[i]) + (e[3] - e[i])) / 40;
}

/* The weight of an unsorted corner's level. Equal corners have equal weights. */
FS_INLINE double fs_weight_of_corner(const double *sorted, const double *weights, double level) {
  if (level == sorted[0]) return weights[0];
  if (level == sorted[1]) return weights[1];
  if (level == sorted[2]) return weights[2];
  return weights[3];
}

#endif
