/* Reduces a Hermitian matrix to a real tridiagonal one with the same eigenvalues, by Householder's
 * reflections. Nothing branches on the numbers, so all lanes take the same steps.
 *
 * A matrix of size n is n^2 real numbers, in the order of fs_real_row and fs_imaginary_row. */
#ifndef FS_EIGEN_HOUSEHOLDER_H
#define FS_EIGEN_HOUSEHOLDER_H

#include "bands/series.h"
#include "eigen/lanes.h"

/* Moves a number away from 0 by far less than any level's rounding, so that no norm of it vanishes. */
FS_INLINE fs_lanes fs_off_zero(fs_lanes a) {
  return a + fs_with_sign_of(fs_in_all_lanes(1e-60), a);
}

/* These two are for i > j. */
FS_INLINE fs_complex fs_get_element(fs_lane_array matrix, int n, int i, int j) {
  return fs_complex_of(fs_get(matrix, fs_real_row(n, i, j)), fs_get(matrix, fs_imaginary_row(n, i, j)));
}
FS_INLINE void fs_put_element(fs_lane_array matrix, int n, int i, int j, fs_complex value) {
  fs_put(matrix, fs_real_row(n, i, j), value.real);
  fs_put(matrix, fs_imaginary_row(n, i, j), value.imaginary);
}

/* The reflection is Q = 1 - factor u u^H, where u is a column x with its first entry replaced by `head`.
 * Q^H x is then `length`, which is real, followed by zeros. */
typedef struct {
  fs_complex head, factor;
  fs_lanes length;
} fs_reflection;

/* `rest` is the sum of the squared magnitudes of the column's later entries. */
FS_INLINE fs_reflection fs_reflect(fs_complex first, fs_lanes rest) {
  first.real = fs_off_zero(first.real);
  const fs_lanes square = rest + fs_overlap(first, first);
  fs_reflection q;
  q.length = fs_with_sign_of(square * fs_inverse_root(square), -first.real); /* so that nothing cancels */
  q.head = fs_complex_of(first.real - q.length, first.imaginary);
  q.factor = fs_scaled(-1 / (q.length * fs_overlap(q.head, q.head)), q.head);
  return q;
}

/* With p = A u, Q^H A Q is A - u w^H - w u^H. This gives an entry of w from those of u and p, and u^H p. */
FS_INLINE fs_complex fs_partner_entry(const fs_reflection *q, fs_complex u, fs_complex p, fs_lanes overlap) {
  const fs_lanes along_u = -0.5 * fs_overlap(q->factor, q->factor) * overlap;
  return fs_add_product(fs_scaled(along_u, u), q->factor, p);
}

FS_INLINE fs_complex fs_reflected_element(fs_complex element, fs_complex u_of_row, fs_complex w_of_row,
                                          fs_complex u_of_column, fs_complex w_of_column) {
  element = fs_subtract_product(element, u_of_row, fs_conjugate(w_of_column));
  return fs_subtract_product(element, w_of_row, fs_conjugate(u_of_column));
}

/* Sets the complex vector p = A u, over the rows and columns from `first` on. */
FS_INLINE void fs_multiply_hermitian(fs_lane_array matrix, int n, int first, fs_lane_array u,
                                     fs_lane_array p) {
  FS_UNROLL_ON_GPU
  for (int i = first; i < n; i++) {
    const fs_complex own = fs_get_complex(u, i);
    fs_complex sum = fs_scaled(fs_get(matrix, fs_real_row(n, i, i)), own);
    FS_UNROLL_ON_GPU
    for (int j = first; j < i; j++) {
      const fs_complex element = fs_get_element(matrix, n, i, j);
      sum = fs_add_product(sum, element, fs_get_complex(u, j));
      fs_put_complex(p, j, fs_add_product(fs_get_complex(p, j), fs_conjugate(element), own));
    }
    fs_put_complex(p, i, sum);
  }
}

/* Replaces A by Q^H A Q, from row and column `first` on. `w` is room for a complex vector. */
FS_INLINE void fs_reflect_matrix(fs_lane_array matrix, int n, int first, const fs_reflection *q,
                                 fs_lane_array u, fs_lane_array w) {
  fs_multiply_hermitian(matrix, n, first, u, w);
  fs_lanes overlap = fs_in_all_lanes(0);
  FS_UNROLL_ON_GPU
  for (int i = first; i < n; i++) overlap += fs_overlap(fs_get_complex(u, i), fs_get_complex(w, i));
  FS_UNROLL_ON_GPU
  for (int i = first; i < n; i++) {
    const fs_complex own_u = fs_get_complex(u, i);
    const fs_complex own_w = fs_partner_entry(q, own_u, fs_get_complex(w, i), overlap);
    fs_put_complex(w, i, own_w);
    const int diagonal = fs_real_row(n, i, i);
    fs_put(matrix, diagonal, fs_get(matrix, diagonal) - 2 * fs_overlap(own_u, own_w));
    FS_UNROLL_ON_GPU
    for (int j = first; j < i; j++)
      fs_put_element(matrix, n, i, j,
                     fs_reflected_element(fs_get_element(matrix, n, i, j), own_u, own_w, fs_get_complex(u, j),
                                          fs_get_complex(w, j)));
  }
}

/* A real symmetric tridiagonal matrix. Both arrays have n entries, and the last of `beside` is 0. */
typedef struct {
  fs_lane_array diagonal, beside;
} fs_tridiagonal;

/* Each reflection's u is left in its column of the matrix, and its factor in the complex vector `factors`.
 * `room` is for two more such vectors. */
FS_INLINE void fs_tridiagonalize(fs_lane_array matrix, int n, fs_tridiagonal reduced, fs_lane_array factors,
                                 fs_lane_array room) {
  FS_UNROLL_ON_GPU
  for (int column = 0; column < n - 1; column++) {
    fs_lanes rest = fs_in_all_lanes(0);
    FS_UNROLL_ON_GPU
    for (int i = column + 2; i < n; i++) {
      const fs_complex entry = fs_get_element(matrix, n, i, column);
      fs_put_complex(room, i, entry);
      rest += fs_overlap(entry, entry);
    }
    const fs_reflection q = fs_reflect(fs_get_element(matrix, n, column + 1, column), rest);
    fs_put_element(matrix, n, column + 1, column, q.head);
    fs_put_complex(room, column + 1, q.head);
    fs_put_complex(factors, column, q.factor);
    fs_put(reduced.beside, column, q.length);
    fs_reflect_matrix(matrix, n, column + 1, &q, room, fs_from_entry(room, 2 * n));
  }
  FS_UNROLL_ON_GPU
  for (int i = 0; i < n; i++) fs_put(reduced.diagonal, i, fs_get(matrix, fs_real_row(n, i, i)));
  fs_put(reduced.beside, n - 1, fs_in_all_lanes(0));
}

/* Sets the complex `vector` to the matrix's eigenvector, given the tridiagonal one's. */
FS_INLINE void fs_undo_reflections(fs_lane_array matrix, int n, fs_lane_array factors, fs_lane_array given,
                                   fs_lane_array vector) {
  FS_UNROLL_ON_GPU
  for (int i = 0; i < n; i++) fs_put_complex(vector, i, fs_real_number(fs_get(given, i)));
  FS_UNROLL_ON_GPU
  for (int column = n - 2; column >= 0; column--) {
    fs_complex overlap = fs_complex_zero();
    FS_UNROLL_ON_GPU
    for (int i = column + 1; i < n; i++)
      overlap = fs_add_product(overlap, fs_conjugate(fs_get_element(matrix, n, i, column)),
                               fs_get_complex(vector, i));
    const fs_complex along_u = fs_add_product(fs_complex_zero(), fs_get_complex(factors, column), overlap);
    FS_UNROLL_ON_GPU
    for (int i = column + 1; i < n; i++)
      fs_put_complex(
          vector, i,
          fs_subtract_product(fs_get_complex(vector, i), along_u, fs_get_element(matrix, n, i, column)));
  }
}

#endif
