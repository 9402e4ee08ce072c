/* A Hamiltonian as a series: the real and the imaginary part of each element of H(k) is a row, and each
 * vector is a star of its own. */
#include "bands/series.h"
#include <complex.h>

#define MOST_ANTI_HERMITIAN 0.01

/* A line should run along an axis on which the levels vary. Rotations would have to turn too, so a model with
 * those stays as it is. */
static void choose_turn(fs_series *series) {
  fermisolve_bands *model = &series->model;
  for (int axis = 0; axis < 3; axis++) {
    int64_t longest = 0;
    for (int64_t v = 0; v < model->vector_count; v++)
      longest = fs_larger(longest, llabs(model->vectors[3 * v + axis]));
    model->run_mesh[axis] = 2 * longest + 1;
  }
  if (model->rotation_count || model->run_mesh[2] > 1) return;
  series->turn = model->run_mesh[1] > 1 ? 2 : 1;
}

/* The model's vector v, times `sign`, along the series' axes. */
static fs_series_vector vector_of(const fs_series *series, int64_t v, int sign) {
  fs_series_vector vector = {.star = 0};
  for (int axis = 0; axis < 3; axis++)
    vector.coordinates[axis] = sign * series->model.vectors[3 * v + (axis + series->turn) % 3];
  return vector;
}

static void list_vectors(fs_series *series) {
  fs_series_vector *vectors = series->vectors;
  int64_t count = 0;
  for (int64_t v = 0; v < series->model.vector_count; v++)
    for (int sign = -1; sign <= 1; sign += 2) {
      vectors[count] = vector_of(series, v, sign);
      if (vectors[count].coordinates[2] >= 0) count++;
    }
  qsort(vectors, (size_t)count, sizeof *vectors, fs_compare_vectors);
  for (int64_t v = 0; v < count; v++) {
    if (series->star_count && fs_compare_vectors(&vectors[series->star_count - 1], &vectors[v]) == 0)
      continue;
    vectors[series->star_count] = vectors[v];
    vectors[series->star_count].star = (int32_t)series->star_count;
    series->star_count++;
  }
  series->vector_count = series->star_count;
}

static double complex element_of(const double *matrix, int64_t bands, int i, int j) {
  const double *parts = matrix + 2 * (i * bands + j);
  return parts[0] + I * parts[1];
}

/* Take the term M exp(i k R). In its Hermitian part, the real part of element (i, j) is c exp(i k R) plus the
 * conjugate of that, with c = (M_ij + M_ji) / 4. So is the imaginary part, with c = (M_ij - M_ji) / 4i. This
 * adds c to the rows of R for a `sign` of 1, and its conjugate to those of -R for -1. */
static void add_matrix(const fs_series *series, const double *matrix, double complex factor, int sign,
                       double *rows) {
  const int bands = (int)series->model.bands;
  for (int i = 0; i < bands; i++)
    for (int j = 0; j <= i; j++) {
      const double complex lower = factor * element_of(matrix, bands, i, j) / 4;
      const double complex upper = factor * element_of(matrix, bands, j, i) / 4;
      double *real_part = rows + fs_real_row(bands, i, j);
      real_part[0] += creal(lower + upper);
      real_part[series->rows] += sign * cimag(lower + upper);
      if (i == j) continue;
      double *imaginary_part = rows + fs_imaginary_row(bands, i, j);
      imaginary_part[0] += cimag(lower - upper);
      imaginary_part[series->rows] -= sign * creal(lower - upper);
    }
}

/* Sets the coefficients to those of the Hermitian part of factor * H(k), and returns the largest. */
static double take_hermitian_part(const fs_series *series, double complex factor) {
  const fermisolve_bands *model = &series->model;
  const int64_t elements = model->bands * model->bands;
  const int64_t count = series->star_count * 2 * series->rows;
  memset(series->coefficients, 0, (size_t)count * sizeof(double));
  for (int64_t v = 0; v < model->vector_count; v++)
    for (int sign = -1; sign <= 1; sign += 2) {
      const fs_series_vector wanted = vector_of(series, v, sign);
      const fs_series_vector *found =
          bsearch(&wanted, series->vectors, (size_t)series->vector_count, sizeof wanted, fs_compare_vectors);
      for (int64_t spin = 0; found && spin < model->spins; spin++)
        add_matrix(series, model->hamiltonian + 2 * elements * (spin * model->vector_count + v), factor, sign,
                   fs_star_rows(series, found->star) + spin * elements);
    }
  double largest = 0;
  for (int64_t i = 0; i < count; i++) largest = fs_max(fabs(series->coefficients[i]), largest);
  return largest;
}

int fs_arrange_hamiltonian(fs_series *series) {
  choose_turn(series);
  series->vectors = fs_allocate(2 * series->model.vector_count, sizeof *series->vectors);
  if (!series->vectors) return fs_out_of_memory("the Hamiltonian");
  list_vectors(series);
  series->coefficients = fs_allocate(series->star_count * 2 * series->rows, sizeof(double));
  if (!series->coefficients) return fs_out_of_memory("the Hamiltonian");

  const double anti_hermitian = take_hermitian_part(series, -I);
  const double hermitian = take_hermitian_part(series, 1);
  if (!(anti_hermitian > MOST_ANTI_HERMITIAN * hermitian)) return 0;
  return fs_refuse(
      "the Hamiltonian is far from Hermitian: H(R) and the conjugate transpose of H(-R) differ by "
      "%.3g, and its largest element is %.3g; each hopping needs its partner at -R",
      2 * anti_hermitian, hermitian);
}
