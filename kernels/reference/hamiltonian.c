#include "reference/bands.h"
#include <dlfcn.h>

/* Fortran passes the lengths of its two strings last. */
typedef void hermitian_solver(const char *job, const char *triangle, const int *n, double complex *a,
                              const int *lda, double *w, double complex *work, const int *lwork,
                              double *rwork, int *info, size_t job_length, size_t triangle_length);

/* Not every LAPACK may be called by two threads at once. */
static pthread_mutex_t lapack_lock = PTHREAD_MUTEX_INITIALIZER;
static hermitian_solver *zheev;

static int load_lapack(void) {
  if (zheev) return 0;
  void *library = fs_open_shared_library(FS_LAPACK_PATH, RTLD_LAZY);
  if (library) *(void **)&zheev = dlsym(library, "zheev_");
  if (zheev) return 0;
  return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE,
                 "the reference needs LAPACK for a Hamiltonian (Debian's liblapack-dev): %s", dlerror());
}

/* The matrix is by columns, and with `vectors` those become its eigenvectors. `work` has 4 n entries. */
static int diagonalize(int n, bool vectors, double complex *matrix, double *levels, double complex *work) {
  const int work_size = 2 * n;
  int info = 0;
  pthread_mutex_lock(&lapack_lock);
  const int error = load_lapack();
  if (!error)
    zheev(vectors ? "V" : "N", "L", &n, matrix, &n, levels, work, &work_size, (double *)(work + work_size),
          &info, 1, 1);
  pthread_mutex_unlock(&lapack_lock);
  return info ? fs_fail(FERMISOLVE_ERROR_VALIDATION, "LAPACK's zheev failed with code %d", info) : error;
}

/* The Hermitian part of H(k), or for an `axis` from 0 of its derivative along that, by columns. */
static void sum_matrix(const fermisolve_bands *model, int64_t spin, const double complex *phases, int axis,
                       double complex *matrix) {
  const int64_t n = model->bands;
  memset(matrix, 0, (size_t)(n * n) * sizeof *matrix);
  for (int64_t v = 0; v < model->vector_count; v++) {
    const double *given = model->hamiltonian + 2 * n * n * (spin * model->vector_count + v);
    const double complex factor = axis < 0 ? phases[v] : I * model->vectors[3 * v + axis] * phases[v];
    for (int64_t i = 0; i < n * n; i++) matrix[i] += factor * (given[2 * i] + I * given[2 * i + 1]);
  }
  for (int64_t row = 0; row < n; row++)
    for (int64_t column = 0; column <= row; column++) {
      const double complex element = (matrix[row * n + column] + conj(matrix[column * n + row])) / 2;
      matrix[column * n + row] = element;
      matrix[row * n + column] = conj(element);
    }
}

static double complex between_states(int64_t n, const double complex *left, const double complex *matrix,
                                     const double complex *right) {
  double complex sum = 0;
  for (int64_t column = 0; column < n; column++)
    for (int64_t row = 0; row < n; row++) sum += conj(left[row]) * matrix[column * n + row] * right[column];
  return sum;
}

static void sum_products(int64_t n, const double complex *states, const double complex *gradient,
                         const double *levels, double equal_within, double *products) {
  memset(products, 0, (size_t)n * FS_PRODUCTS * sizeof *products);
  for (int64_t a = 0; a < n; a++)
    for (int64_t b = 0; b < n; b++) {
      if (fabs(levels[a] - levels[b]) > equal_within) continue;
      double complex u[3];
      for (int axis = 0; axis < 3; axis++)
        u[axis] = between_states(n, states + a * n, gradient + axis * n * n, states + b * n);
      for (int p = 0; p < FS_PRODUCTS; p++)
        products[a * FS_PRODUCTS + p] += creal(u[fs_first_factor(p)] * conj(u[fs_second_factor(p)]));
    }
}

int fs_reference_eigenstates(const fermisolve_bands *model, int64_t spin, const double complex *phases,
                             double equal_within, double *levels, double *products) {
  const int64_t n = model->bands;
  double complex *matrix = fs_allocate(4 * n * n + 4 * n, sizeof *matrix);
  if (!matrix) return fs_out_of_memory("the reference's matrices");
  double complex *gradient = matrix + n * n;
  sum_matrix(model, spin, phases, -1, matrix);
  const int error = diagonalize((int)n, products != NULL, matrix, levels, gradient + 3 * n * n);
  if (!error && products) {
    for (int axis = 0; axis < 3; axis++) sum_matrix(model, spin, phases, axis, gradient + axis * n * n);
    sum_products(n, matrix, gradient, levels, equal_within, products);
  }
  free(matrix);
  return error;
}
