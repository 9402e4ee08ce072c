/* On a mesh, vectors that are equal modulo its divisions cannot be told apart. They form a *class*, and the
 * Fourier transform of the values fixes the sum of each class's coefficients. The smoothest series shares
 * that sum out in proportion to each vector's *give*, 1 / (size of its star times roughness). */
#include "io/fit/smoothest.h"
#include <complex.h>

typedef struct {
  const fermisolve_dft_run *run;
  const fs_symmetry *symmetry;
  const fs_stars *stars;
  int64_t points;
  double *stiffness; /* of each class: 1 over its gives' sum, or 0 for that of R = 0 and for an empty one */
  double *self_response;    /* of each k-point: the filter's sum over its images */
  int64_t *point_of;        /* each k-point's first point on the mesh, or -1 */
  double complex *roots[3]; /* exp(-2 pi i turn / divisions) */
  double complex *grid, *line;
} closed_form;

static void release(void *state) {
  closed_form *form = state;
  if (!form) return;
  for (int axis = 0; axis < 3; axis++) free(form->roots[axis]);
  free(form->stiffness);
  free(form->self_response);
  free(form->point_of);
  free(form->grid);
  free(form->line);
  free(form);
}

static void transform_line(const closed_form *form, int axis, bool inverse, double complex *first,
                           int64_t step) {
  const int64_t n = form->symmetry->mesh.divisions[axis];
  for (int64_t i = 0; i < n; i++) form->line[i] = inverse ? conj(first[i * step]) : first[i * step];
  for (int64_t r = 0; r < n; r++) {
    double real = 0;
    double imaginary = 0;
    for (int64_t i = 0, turn = 0; i < n; i++) {
      const double complex root = form->roots[axis][turn];
      real += creal(form->line[i]) * creal(root) - cimag(form->line[i]) * cimag(root);
      imaginary += creal(form->line[i]) * cimag(root) + cimag(form->line[i]) * creal(root);
      turn += turn + r < n ? r : r - n;
    }
    first[r * step] = inverse ? real - imaginary * I : (real + imaginary * I) / (double)n;
  }
}

/* The discrete Fourier transform of the grid over its number of points, or the inverse. A run's mesh is small
 * enough to do without a fast one. */
static void transform(const closed_form *form, bool inverse) {
  int64_t step = form->points;
  for (int axis = 0; axis < 3; axis++) {
    const int64_t block = step;
    step /= form->symmetry->mesh.divisions[axis];
    for (int64_t start = 0; start < form->points; start += block)
      for (int64_t i = 0; i < step; i++) transform_line(form, axis, inverse, form->grid + start + i, step);
  }
}

static int64_t class_of(const closed_form *form, const int32_t *vector) {
  int64_t number = 0;
  for (int axis = 0; axis < 3; axis++) {
    const int64_t n = form->symmetry->mesh.divisions[axis];
    number = number * n + (vector[axis] % n + n) % n;
  }
  return number;
}

static double give_of(const fs_stars *stars, int64_t star) {
  return 1 / ((double)fs_size_of_star(stars, star) * stars->roughness[star]);
}

/* The point that is the difference of two others. */
static int64_t point_between(const fs_regular_mesh *mesh, int64_t from, int64_t to) {
  int64_t difference = 0;
  int64_t step = 1;
  for (int axis = 2; axis >= 0; axis--) {
    const int64_t n = mesh->divisions[axis];
    difference += (to / step % n - from / step % n + n) % n * step;
    step *= n;
  }
  return difference;
}

/* Filtering the values by the stiffness gives the force with which each holds the series. Released, a value
 * moves by that force over its own response, which is what leaving it out would miss it by. */
static void find_responses(const closed_form *form) {
  const int64_t *kmap = form->symmetry->kmap;
  for (int64_t r = 0; r < form->points; r++) form->grid[r] = form->stiffness[r] / (double)form->points;
  transform(form, true);
  for (int64_t k = 0; k < form->run->kpoint_count; k++) form->point_of[k] = -1;
  for (int64_t point = 0; point < form->points; point++) {
    const int64_t k = kmap[point];
    if (form->point_of[k] < 0) form->point_of[k] = point;
    form->self_response[k] +=
        creal(form->grid[point_between(&form->symmetry->mesh, form->point_of[k], point)]);
  }
}

static int prepare(const fermisolve_dft_run *run, const fs_symmetry *symmetry, const fs_stars *stars,
                   void **state) {
  closed_form *form = calloc(1, sizeof *form);
  *state = form;
  if (!form) return fs_out_of_memory("the fit");
  const int64_t *n = symmetry->mesh.divisions;
  const int64_t points = fs_points_in(&symmetry->mesh);
  *form = (closed_form){.run = run,
                        .symmetry = symmetry,
                        .stars = stars,
                        .points = points,
                        .stiffness = calloc((size_t)points, sizeof(double)),
                        .self_response = calloc((size_t)run->kpoint_count, sizeof(double)),
                        .point_of = fs_allocate(run->kpoint_count, sizeof(int64_t)),
                        .grid = fs_allocate(points, sizeof(double complex)),
                        .line = fs_allocate(n[0] + n[1] + n[2], sizeof(double complex))};
  if (!form->stiffness || !form->self_response || !form->point_of || !form->grid || !form->line)
    return fs_out_of_memory("the fit");
  for (int axis = 0; axis < 3; axis++) {
    form->roots[axis] = fs_allocate(n[axis], sizeof(double complex));
    if (!form->roots[axis]) return fs_out_of_memory("the fit");
    for (int64_t turn = 0; turn < n[axis]; turn++)
      form->roots[axis][turn] = cexp(-2 * M_PI * I * (double)turn / (double)n[axis]);
  }
  for (int64_t v = 1; v < stars->vector_count; v++)
    form->stiffness[class_of(form, stars->vectors + 3 * v)] += give_of(stars, stars->star_of[v]);
  for (int64_t r = 0; r < points; r++)
    form->stiffness[r] = r && form->stiffness[r] > 0 ? 1 / form->stiffness[r] : 0;
  find_responses(form);
  return 0;
}

static void share_out(const closed_form *form, double *coefficients) {
  const fs_regular_mesh *mesh = &form->symmetry->mesh;
  coefficients[0] = creal(form->grid[0]);
  coefficients[1] = 0;
  for (int64_t star = 1; star < form->stars->count; star++) {
    const int32_t *vector = form->stars->vectors + 3 * form->stars->first[star];
    const int64_t own = class_of(form, vector);
    double turns = 0;
    for (int axis = 0; axis < 3; axis++)
      turns += vector[axis] * mesh->shift[axis] / (double)mesh->divisions[axis];
    double complex c = form->grid[own] * (give_of(form->stars, star) * form->stiffness[own]);
    if (turns != 0) c *= cexp(-2 * M_PI * I * turns);
    coefficients[2 * star] = creal(c);
    coefficients[2 * star + 1] = cimag(c);
  }
}

static double fit(void *state, const fs_row_to_fit *row) {
  const closed_form *form = state;
  for (int64_t point = 0; point < form->points; point++)
    form->grid[point] = row->values[form->symmetry->kmap[point]];
  transform(form, false);
  share_out(form, row->coefficients);

  double lost = 0; /* with the classes that have no vector */
  for (int64_t r = 1; r < form->points; r++) lost += form->stiffness[r] > 0 ? 0.0 : cabs(form->grid[r]);
  if (!row->misses) return lost;
  for (int64_t r = 0; r < form->points; r++) form->grid[r] *= form->stiffness[r];
  transform(form, true);
  for (int64_t k = 0; k < form->run->kpoint_count; k++)
    row->misses[k] =
        form->self_response[k] > 0 ? creal(form->grid[form->point_of[k]]) / form->self_response[k] : 0.0;
  return lost;
}

const fs_fit_form fs_closed_form = {.prepare = prepare, .fit = fit, .release = release};
