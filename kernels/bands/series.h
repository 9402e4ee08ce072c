/* A band model's series, arranged to be summed one axis at a time.
 *
 * On a plane of the mesh, the sum over R1 leaves one number for each pair (R2, R3). On a line in it, the sum
 * over R2 leaves one for each R3. A point then costs only as many terms as the series is wide. Vectors with
 * R3 < 0 are left out, and their partners count twice.
 *
 * A *row* is one real function of k. A fit has one for each band of each spin. A Hamiltonian has bands^2 for
 * each spin: see fs_real_row. Partial sums are stored as [group][real, imaginary][row]. */
#ifndef FS_BANDS_SERIES_H
#define FS_BANDS_SERIES_H

#include "numerics/portable.h"

enum { FS_PLANES, FS_LINES, FS_POINTS };

typedef struct {
  int32_t source;   /* a star, or a group of the axis before */
  int32_t multiple; /* the vector's coordinate along this axis */
} fs_term;

/* The terms that one axis sums, in *groups* that each give one partial sum. */
typedef struct {
  int64_t groups, term_count;
  int32_t *first_term; /* [groups + 1] */
  fs_term *terms;
} fs_axis_terms;

/* Rows are padded to a multiple of this, so that a CPU takes them a vector at a time. */
enum { FS_ROW_MULTIPLE = 8 };

/* The rows of element (i, j) of a Hermitian matrix, for i >= j. The diagonal has no imaginary part. */
FS_CONSTANT int fs_real_row(int bands, int i, int j) {
  return i * bands + j;
}
FS_CONSTANT int fs_imaginary_row(int bands, int i, int j) {
  return j * bands + i;
}

typedef struct {
  int32_t coordinates[3], star;
} fs_series_vector;

typedef struct {
  fermisolve_bands model; /* with a Hamiltonian's run_mesh filled in */

  /* Axis a of the series and of its meshes is the model's axis (a + turn) % 3. So a sheet's lines are long.
   */
  int turn;

  fs_series_vector *vectors; /* those with R3 >= 0, each once */
  int64_t vector_count, star_count;
  fs_axis_terms axes[3];
  int rows;             /* with the padding */
  double *coefficients; /* [star][real, imaginary][row], and after them as many doubts if the model has any */

  fs_interval level_bounds; /* no level lies outside, even when raised by its doubt */
  double slope_bounds[3];   /* of de / d(2 pi k) along each axis */
} fs_series;

#ifndef __CUDACC__
/* Refuses a model that is not whole. */
int fs_check_model(const fermisolve_bands *model);

/* The series keeps pointing at the model's arrays. It is to be freed after an error too. */
int fs_arrange_series(const fermisolve_bands *model, fs_series *series);
void fs_series_free(fs_series *series);

/* The real parts of a star's coefficients. The imaginary ones follow them. */
static inline double *fs_star_rows(const fs_series *series, int64_t star) {
  return series->coefficients + star * 2 * series->rows;
}

/* The model's lattice, with its rows in the order of the series' axes. */
void fs_turned_lattice(const fs_series *series, double lattice[9]);

/* For qsort and bsearch on fs_series_vector. */
int fs_compare_vectors(const void *first, const void *second);

/* hamiltonian.c: sets the turn, the vectors and the coefficients, and refuses an H far from Hermitian. */
int fs_arrange_hamiltonian(fs_series *series);

/* bounds.c: sets the bounds, and refuses numbers that are not finite. */
int fs_bound_series(fs_series *series);
#endif

#endif
