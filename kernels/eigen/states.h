/* A Hermitian matrix's levels, and their slopes from its gradient. */
#ifndef FS_EIGEN_STATES_H
#define FS_EIGEN_STATES_H

#include "eigen/ql.h"
#include "transport/products.h"

/* The memory for one matrix of size n. The comments count each array's entries. */
typedef struct {
  int n;
  fs_lane_array matrix;   /* n^2 */
  fs_tridiagonal reduced; /* n and n; the levels end up on its diagonal */
  fs_lane_array factors;  /* 2 n */
  fs_lane_array room;     /* 4 n */

  /* Only for slopes. */
  fs_lane_array trial;    /* 2 n, for a copy of `reduced` */
  fs_lane_array vectors;  /* n^2, of the tridiagonal matrix */
  fs_lane_array gradient; /* 3 n^2: a matrix for each axis */
  fs_lane_array images;   /* 6 n: each of those times one state */
} fs_eigen_space;

FS_CONSTANT int64_t fs_eigen_space_size(int64_t n, bool with_slopes) {
  return with_slopes ? 5 * n * n + 16 * n : n * n + 8 * n;
}

/* Divides memory of fs_eigen_space_size entries. */
FS_INLINE fs_eigen_space fs_eigen_space_in(fs_lane_array memory, int n, bool with_slopes) {
  fs_eigen_space space;
  space.n = n;
  space.matrix = memory;
  space.reduced.diagonal = fs_from_entry(space.matrix, n * n);
  space.reduced.beside = fs_from_entry(space.reduced.diagonal, n);
  space.factors = fs_from_entry(space.reduced.beside, n);
  space.room = fs_from_entry(space.factors, 2 * n);
  const int size_for_slopes = with_slopes ? n : 0;
  space.trial = fs_from_entry(space.room, 4 * n);
  space.vectors = fs_from_entry(space.trial, 2 * size_for_slopes);
  space.gradient = fs_from_entry(space.vectors, n * size_for_slopes);
  space.images = fs_from_entry(space.gradient, 3 * n * size_for_slopes);
  return space;
}

/* Sets the complex vector at the start of `room` to a state, once the matrix is diagonalized with vectors. */
FS_INLINE void fs_find_state(const fs_eigen_space *space, int state) {
  fs_undo_reflections(space->matrix, space->n, space->factors,
                      fs_from_entry(space->vectors, state * space->n), space->room);
}

/* Sets `images` from the state in `room`. */
FS_INLINE void fs_apply_gradient(const fs_eigen_space *space) {
  const int n = space->n;
  FS_UNROLL_ON_GPU
  for (int axis = 0; axis < 3; axis++)
    fs_multiply_hermitian(fs_from_entry(space->gradient, axis * n * n), n, 0, space->room,
                          fs_from_entry(space->images, axis * 2 * n));
}

/* The gradient's element along one axis between the state in `room` and the one that `images` came from. For
 * one and the same state, that is its slope. */
FS_INLINE fs_complex fs_gradient_element(const fs_eigen_space *space, int axis) {
  fs_complex sum = fs_complex_zero();
  FS_UNROLL_ON_GPU
  for (int i = 0; i < space->n; i++)
    sum = fs_add_product(sum, fs_conjugate(fs_get_complex(space->room, i)),
                         fs_get_complex(space->images, axis * space->n + i));
  return sum;
}

/* A level's products are summed over all states whose levels are within `equal_within` of it, so that they do
 * not depend on how the states of equal levels were chosen. Its own state goes first. */
FS_INLINE void fs_find_products(const fs_eigen_space *space, int state, double equal_within,
                                fs_lanes *products) {
  const fs_lanes level = fs_get(space->reduced.diagonal, state);
  FS_UNROLL_ON_GPU
  for (int p = 0; p < FS_PRODUCTS; p++) products[p] = fs_in_all_lanes(0);
  int other = state;
  FS_KEEP_LOOP
  do {
    const fs_lanes distance = fs_magnitude(fs_get(space->reduced.diagonal, other) - level);
    if (fs_exceeds_anywhere(fs_in_all_lanes(equal_within), distance)) {
      fs_find_state(space, other);
      if (other == state) fs_apply_gradient(space);
      const fs_lanes is_equal = 0.5 - fs_with_sign_of(fs_in_all_lanes(0.5), distance - equal_within);
      const fs_complex elements[3] = {fs_gradient_element(space, 0), fs_gradient_element(space, 1),
                                      fs_gradient_element(space, 2)};
      FS_UNROLL_ON_GPU
      for (int p = 0; p < FS_PRODUCTS; p++)
        products[p] += is_equal * fs_overlap(elements[fs_first_factor(p)], elements[fs_second_factor(p)]);
    }
    other = other + 1 < space->n ? other + 1 : 0;
  } while (other != state);
}

#endif
