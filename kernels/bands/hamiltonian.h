/* A Hamiltonian's levels at points of one line, with one point in each lane. For a CPU and a GPU alike. */
#ifndef FS_BANDS_HAMILTONIAN_H
#define FS_BANDS_HAMILTONIAN_H

#include "bands/sums.h"
#include "eigen/states.h"

/* The points of one call. Lanes past `count` repeat a position, and their levels are dropped. */
typedef struct {
  const double *of_line;
  int spin, count;
  int positions[FS_KPOINT_LANES];
  fs_target_point points[FS_KPOINT_LANES];
} fs_point_lanes;

/* Sums the last axis of one variant into a matrix of size n. */
FS_INLINE void fs_sum_matrix(const fs_axis_sum *axis, const fs_point_lanes *lanes, int variant,
                             bool differentiates, int n, fs_lane_array matrix) {
  FS_UNROLL_ON_GPU
  for (int row = 0; row < n * n; row++) fs_put(matrix, row, fs_in_all_lanes(0));
  for (int t = 0; t < axis->first_term[1]; t++) {
    fs_complex phases = fs_complex_zero();
    for (int lane = 0; lane < FS_KPOINT_LANES; lane++) {
      const fs_phase phase = fs_last_phase_of(axis, axis->terms[t], lanes->positions[lane], differentiates);
      fs_set_lane(&phases.real, lane, phase.real);
      fs_set_lane(&phases.imaginary, lane, phase.imaginary);
    }
    const double *real = fs_rows_of_term(axis, lanes->of_line, variant, axis->terms[t]);
    real += (ptrdiff_t)lanes->spin * n * n;
    const double *imaginary = real + axis->rows;
    FS_UNROLL_ON_GPU
    for (int row = 0; row < n * n; row++)
      fs_put(matrix, row, fs_get(matrix, row) + real[row] * phases.real - imaginary[row] * phases.imaginary);
  }
}

FS_INLINE void fs_reduce_hamiltonian(const fs_axis_sum *axis, const fs_point_lanes *lanes,
                                     const fs_eigen_space *space) {
  fs_sum_matrix(axis, lanes, 0, false, space->n, space->matrix);
  fs_tridiagonalize(space->matrix, space->n, space->reduced, space->factors, space->room);
}

/* Puts the levels of a Hamiltonian that is reduced, without their slopes. */
FS_INLINE void fs_put_eigenvalues(const fs_point_lanes *lanes, fs_tridiagonal reduced, int n,
                                  const fs_levels_target *target) {
  fs_diagonalize(reduced, n, NULL);
  FS_UNROLL_ON_GPU
  for (int band = 0; band < n; band++)
    for (int lane = 0; lane < lanes->count; lane++)
      fs_put_level(target, lanes->points[lane], lanes->spin, band,
                   fs_lane(fs_get(reduced.diagonal, band), lane), NULL);
}

FS_INLINE bool fs_target_takes_any(const fs_levels_target *target, fs_lanes levels) {
  bool takes = false;
  for (int lane = 0; lane < FS_KPOINT_LANES; lane++) takes |= fs_target_takes(target, fs_lane(levels, lane));
  return takes;
}

/* Levels alone cost far less than states, and most points have none that the target takes. */
FS_INLINE bool fs_needs_states(const fs_eigen_space *space, const fs_levels_target *target) {
  const fs_tridiagonal trial = {.diagonal = space->trial, .beside = fs_from_entry(space->trial, space->n)};
  FS_UNROLL_ON_GPU
  for (int i = 0; i < space->n; i++) {
    fs_put(trial.diagonal, i, fs_get(space->reduced.diagonal, i));
    fs_put(trial.beside, i, fs_get(space->reduced.beside, i));
  }
  fs_diagonalize(trial, space->n, NULL);
  bool needs = false;
  FS_UNROLL_ON_GPU
  for (int band = 0; band < space->n; band++)
    needs |= fs_target_takes_any(target, fs_get(trial.diagonal, band));
  return needs;
}

/* The same as fs_put_eigenvalues, with their products. */
FS_INLINE void fs_put_eigenstates(const fs_axis_sum *axis, const fs_point_lanes *lanes,
                                  const fs_eigen_space *space, const fs_levels_target *target) {
  const int n = space->n;
  if (!fs_needs_states(space, target)) return;
  fs_diagonalize(space->reduced, n, &space->vectors);
  FS_UNROLL_ON_GPU
  for (int along = 0; along < 3; along++)
    fs_sum_matrix(axis, lanes, fs_variant_of_slope(along), along == FS_POINTS, n,
                  fs_from_entry(space->gradient, along * n * n));
  FS_KEEP_LOOP
  for (int band = 0; band < n; band++) {
    const fs_lanes levels = fs_get(space->reduced.diagonal, band);
    if (!fs_target_takes_any(target, levels)) continue;
    fs_lanes products[FS_PRODUCTS];
    fs_find_products(space, band, target->equal_within, products);
    for (int lane = 0; lane < lanes->count; lane++) {
      double own[FS_PRODUCTS];
      FS_UNROLL
      for (int p = 0; p < FS_PRODUCTS; p++) own[p] = fs_lane(products[p], lane);
      fs_put_level(target, lanes->points[lane], lanes->spin, band, fs_lane(levels, lane), own);
    }
  }
}

#endif
