/* The eigenvalues of a tridiagonal matrix, by QL sweeps with Wilkinson's shift.
 *
 * Each sweep runs from the last row up to the one that is to split off, wherever else the matrix has split.
 * So the lanes stay in step, and every index is a constant once the size is. That needs the shift to be
 * subtracted from each entry: an implicit one would be lost at the first split. */
#ifndef FS_EIGEN_QL_H
#define FS_EIGEN_QL_H

#include "eigen/householder.h"

/* The eigenvalue of the 2 x 2 block at `top` that is nearer to its first entry. */
FS_INLINE fs_lanes fs_wilkinson_shift(fs_tridiagonal matrix, int top) {
  const fs_lanes beside = fs_off_zero(fs_get(matrix.beside, top));
  const fs_lanes half_step = 0.5 * (fs_get(matrix.diagonal, top + 1) - fs_get(matrix.diagonal, top));
  const fs_lanes square = half_step * half_step + beside * beside;
  const fs_lanes radius = fs_with_sign_of(square * fs_inverse_root(square), half_step);
  return fs_get(matrix.diagonal, top) - beside * beside / (half_step + radius);
}

/* Mixes vectors number i and i + 1. */
FS_INLINE void fs_rotate_vectors(fs_lane_array vectors, int n, int i, fs_lanes cosine, fs_lanes sine) {
  FS_UNROLL_ON_GPU
  for (int entry = i * n; entry < (i + 1) * n; entry++) {
    const fs_lanes first = fs_get(vectors, entry);
    const fs_lanes second = fs_get(vectors, entry + n);
    fs_put(vectors, entry, cosine * first - sine * second);
    fs_put(vectors, entry + n, sine * first + cosine * second);
  }
}

/* `pivot` is the diagonal entry of the shifted matrix that the next rotation starts from. */
FS_INLINE void fs_sweep(fs_tridiagonal matrix, int n, int top, const fs_lane_array *vectors) {
  const fs_lanes shift = fs_wilkinson_shift(matrix, top);
  fs_lanes pivot = fs_get(matrix.diagonal, n - 1) - shift;
  fs_lanes cosine = fs_in_all_lanes(1);
  fs_lanes sine = fs_in_all_lanes(0);
  FS_UNROLL_ON_GPU
  for (int i = n - 2; i >= top; i--) {
    const fs_lanes beside = fs_off_zero(fs_get(matrix.beside, i));
    const fs_lanes shifted = fs_get(matrix.diagonal, i) - shift;
    const fs_lanes rotated_beside = cosine * beside;
    const fs_lanes rotated_pivot = cosine * pivot;
    const fs_lanes square = pivot * pivot + beside * beside;
    const fs_lanes per_length = fs_inverse_root(square);
    fs_put(matrix.beside, i + 1, sine * square * per_length);
    cosine = pivot * per_length;
    sine = beside * per_length;
    pivot = cosine * shifted - sine * rotated_beside;
    fs_put(matrix.diagonal, i + 1,
           shift + (rotated_pivot + sine * (cosine * rotated_beside + sine * shifted)));
    if (vectors) fs_rotate_vectors(*vectors, n, i, cosine, sine);
  }
  fs_put(matrix.beside, top, sine * pivot);
  fs_put(matrix.diagonal, top, shift + cosine * pivot);
}

/* Leaves the eigenvalues on the diagonal, in no order. `vectors` is NULL, or receives the n eigenvectors, one
 * after another. */
FS_INLINE void fs_diagonalize(fs_tridiagonal matrix, int n, const fs_lane_array *vectors) {
  enum { MOST_SWEEPS = 60 }; /* convergence is assured, and two or three are usual */
  FS_UNROLL_ON_GPU
  for (int entry = 0; entry < (vectors ? n * n : 0); entry++)
    fs_put(*vectors, entry, fs_in_all_lanes(entry % (n + 1) == 0 ? 1 : 0));

  /* Dropping an entry moves no eigenvalue by more than itself. This is the rounding of a typical row. */
  fs_lanes total = fs_in_all_lanes(0);
  FS_UNROLL_ON_GPU
  for (int i = 0; i < n; i++)
    total += fs_magnitude(fs_get(matrix.diagonal, i)) + 2 * fs_magnitude(fs_get(matrix.beside, i));
  const fs_lanes negligible = total * (DBL_EPSILON / n) + 1e-55;

  FS_UNROLL_ON_GPU
  for (int top = 0; top < n - 1; top++) {
    int sweeps = 0;
    while (fs_exceeds_anywhere(fs_magnitude(fs_get(matrix.beside, top)), negligible) &&
           sweeps++ < MOST_SWEEPS)
      fs_sweep(matrix, n, top, vectors);
  }
}

#endif
