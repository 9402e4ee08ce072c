/* For any k-points. A star's *function* is the mean of cos(2 pi k . R) over its vectors, and without -R in
 * the star there is one of the sine too. Divided by the root of the roughness, the functions make the
 * smoothest series the solution of least norm. Taking each k-point's equation less the first one's leaves out
 * R = 0. */
#include "io/fit/smoothest.h"
#include <dlfcn.h>
#include <pthread.h>

enum { MOST_KPOINTS = 1500 };

typedef struct {
  const fs_stars *stars;
  int64_t all_kpoints;
  int count, parts, unknowns; /* k-points that are used, functions for each star, and functions in all */
  int stride;                 /* of `responses` */
  int64_t *used;              /* [count]: the run's numbers of those k-points */
  double *functions;          /* [count][unknowns] */
  double *responses;          /* [count][stride]: the solution for a value of 1 at one k-point */
  double *solution;           /* [unknowns] */
} general_form;

static void release(void *state) {
  general_form *form = state;
  if (!form) return;
  free(form->used);
  free(form->functions);
  free(form->responses);
  free(form->solution);
  free(form);
}

typedef void least_norm_solver(const int *m, const int *n, const int *nrhs, double *a, const int *lda,
                               double *b, const int *ldb, int *jpvt, const double *rcond, int *rank,
                               double *work, const int *lwork, int *info);

static pthread_mutex_t lapack_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  least_norm_solver *dgelsy;
  int (*get_threads)(void); /* these two only if it is OpenBLAS */
  void (*set_threads)(int);
} lapack;

static int load_lapack(void) {
  if (lapack.dgelsy) return 0;
  void *library = fs_open_shared_library(FS_LAPACK_PATH, RTLD_LAZY);
  if (library) {
    *(void **)&lapack.get_threads = dlsym(library, "openblas_get_num_threads");
    *(void **)&lapack.set_threads = dlsym(library, "openblas_set_num_threads");
    *(void **)&lapack.dgelsy = dlsym(library, "dgelsy_");
  }
  if (lapack.dgelsy) return 0;
  return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE, "fitting its mesh needs LAPACK (Debian's liblapack-dev): %s",
                 dlerror());
}

/* The matrix is by columns, and is lost. OpenBLAS gets one thread, since their number would change the bits.
 */
static int solve_for_responses(general_form *form, double *matrix) {
  const int equations = form->count - 1;
  const int work_size = 130 * (form->unknowns + 2 * form->count);
  const double least_singular_value = 1e-11; /* of the largest */
  int *pivots = calloc((size_t)form->unknowns, sizeof *pivots);
  double *work = fs_allocate(work_size, sizeof *work);
  pthread_mutex_lock(&lapack_lock);
  int error = pivots && work ? load_lapack() : fs_out_of_memory("the fit");
  if (!error) {
    const int threads = lapack.get_threads && lapack.set_threads ? lapack.get_threads() : 0;
    int rank;
    int info;
    if (threads) lapack.set_threads(1);
    lapack.dgelsy(&equations, &form->unknowns, &form->count, matrix, &equations, form->responses,
                  &form->stride, pivots, &least_singular_value, &rank, work, &work_size, &info);
    if (threads) lapack.set_threads(threads);
    if (info) error = fs_refuse("LAPACK's dgelsy failed with code %d", info);
  }
  pthread_mutex_unlock(&lapack_lock);
  free(pivots);
  free(work);
  return error;
}

/* A k-point on the mesh is rounded to it. */
static void tabulate_functions(const general_form *form, const fs_regular_mesh *mesh, const double *listed,
                               double *functions) {
  const fs_stars *stars = form->stars;
  double k[3];
  for (int axis = 0; axis < 3; axis++) {
    const double n = (double)mesh->divisions[axis];
    k[axis] = fs_point_at(mesh, listed) < 0
                  ? listed[axis]
                  : (rint(listed[axis] * n - mesh->shift[axis]) + mesh->shift[axis]) / n;
  }
  memset(functions, 0, (size_t)form->unknowns * sizeof *functions);
  for (int64_t v = 1; v < stars->vector_count; v++) {
    const int32_t *vector = stars->vectors + 3 * v;
    const int64_t star = stars->star_of[v];
    const double angle = 2 * M_PI * remainder(k[0] * vector[0] + k[1] * vector[1] + k[2] * vector[2], 1);
    const double scale = 1 / ((double)fs_size_of_star(stars, star) * sqrt(stars->roughness[star]));
    functions[(star - 1) * form->parts] += scale * cos(angle);
    if (form->parts == 2) functions[(star - 1) * form->parts + 1] += scale * sin(angle);
  }
}

static int find_responses(general_form *form) {
  const int64_t equations = form->count - 1;
  double *matrix = fs_allocate(equations * form->unknowns, sizeof *matrix);
  if (!matrix) return fs_out_of_memory("the fit");
  for (int64_t e = 0; e < equations; e++) {
    for (int64_t u = 0; u < form->unknowns; u++)
      matrix[u * equations + e] = form->functions[(e + 1) * form->unknowns + u] - form->functions[u];
    form->responses[e] = -1;
    form->responses[(e + 1) * form->stride + e] = 1;
  }
  const int error = solve_for_responses(form, matrix);
  free(matrix);
  return error;
}

static bool has_inversion(const fs_group *group) {
  fs_group larger = *group;
  fs_add_rotation(&larger, fs_trivial_group(false).rotations[0], -1);
  return larger.count == group->count;
}

static int prepare(const fermisolve_dft_run *run, const fs_symmetry *symmetry, const fs_stars *stars,
                   void **state) {
  general_form *form = calloc(1, sizeof *form);
  *state = form;
  if (!form) return fs_out_of_memory("the fit");
  *form = (general_form){.stars = stars,
                         .all_kpoints = run->kpoint_count,
                         .parts = has_inversion(&symmetry->group) ? 1 : 2,
                         .used = fs_allocate(run->kpoint_count, sizeof(int64_t))};
  if (!form->used) return fs_out_of_memory("the fit");
  for (int64_t k = 0; k < run->kpoint_count; k++) {
    const int64_t point = fs_point_at(&symmetry->mesh, run->kpoints + 3 * k);
    if (fs_counts_kpoint(run, k) && (point < 0 || symmetry->kmap[point] == k)) form->used[form->count++] = k;
  }
  if (form->count < 2) return fs_refuse("it has one k-point, which gives no bands");
  if (form->count > MOST_KPOINTS)
    return fs_refuse(
        "its mesh lacks some of the crystal's symmetry, which limits a fit to %d k-points, and it has %d; "
        "run it on a mesh through k = 0",
        MOST_KPOINTS, form->count);

  form->unknowns = (int)(stars->count - 1) * form->parts;
  form->stride = (int)fs_larger(form->unknowns, form->count);
  form->functions = fs_allocate((int64_t)form->count * form->unknowns, sizeof(double));
  form->responses = calloc((size_t)form->count * (size_t)form->stride, sizeof(double));
  form->solution = fs_allocate(form->unknowns, sizeof(double));
  if (!form->functions || !form->responses || !form->solution) return fs_out_of_memory("the fit");
  for (int64_t i = 0; i < form->count; i++)
    tabulate_functions(form, &symmetry->mesh, run->kpoints + 3 * form->used[i],
                       form->functions + i * form->unknowns);
  return form->unknowns ? find_responses(form) : 0;
}

static double dot(const double *a, const double *b, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

/* A value that is left out settles where the solution's norm is least. */
static double fit(void *state, const fs_row_to_fit *row) {
  const general_form *form = state;
  const double first = row->values[form->used[0]];
  memset(form->solution, 0, (size_t)form->unknowns * sizeof(double));
  for (int64_t i = 1; i < form->count; i++)
    for (int u = 0; u < form->unknowns; u++)
      form->solution[u] += (row->values[form->used[i]] - first) * form->responses[i * form->stride + u];

  const double constant = first - dot(form->functions, form->solution, form->unknowns);
  row->coefficients[0] = constant;
  row->coefficients[1] = 0;
  for (int64_t star = 1; star < form->stars->count; star++) {
    const double *own = form->solution + (star - 1) * form->parts;
    const double scale =
        1 / ((double)fs_size_of_star(form->stars, star) * sqrt(form->stars->roughness[star]));
    row->coefficients[2 * star] = scale * own[0];
    row->coefficients[2 * star + 1] = form->parts == 2 ? -scale * own[1] : 0.0;
  }

  double furthest = 0;
  if (row->misses) memset(row->misses, 0, (size_t)form->all_kpoints * sizeof(double));
  for (int64_t i = 0; i < form->count; i++) {
    const double *response = form->responses + i * form->stride;
    const double fitted =
        constant + dot(form->functions + i * form->unknowns, form->solution, form->unknowns);
    furthest = fmax(furthest, fabs(fitted - row->values[form->used[i]]));
    const double norm = dot(response, response, form->unknowns);
    if (row->misses && norm > 0)
      row->misses[form->used[i]] = dot(response, form->solution, form->unknowns) / norm;
  }
  return furthest;
}

const fs_fit_form fs_general_form = {.prepare = prepare, .fit = fit, .release = release};
