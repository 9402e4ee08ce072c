#include "reference/bands.h"

/* The levels of one point, and room to sum them. */
typedef struct {
  double *levels;         /* [spins][bands] */
  double *products;       /* [spins][bands][FS_PRODUCTS], along the series' axes */
  double complex *phases; /* of each of the model's vectors */
  double complex
      *of_star; /* [stars][4]: the sums of those, and of their derivatives along the model's axes */
  double complex *roots[3]; /* exp(2 pi i turn / divisions) for each turn along each of the series' axes */
} point_sums;

static int allocate_sums(const fs_levels_order *order, point_sums *sums) {
  const fermisolve_bands *model = &order->series->model;
  const int64_t rows = model->spins * model->bands;
  *sums = (point_sums){.levels = fs_allocate(rows, sizeof(double)),
                       .products = fs_allocate(rows * FS_PRODUCTS, sizeof(double)),
                       .phases = fs_allocate(model->vector_count, sizeof(double complex)),
                       .of_star = fs_allocate(4 * order->series->star_count, sizeof(double complex))};
  for (int axis = 0; axis < 3; axis++) {
    const int64_t n = order->mesh->divisions[axis];
    sums->roots[axis] = fs_allocate(n, sizeof(double complex));
    if (!sums->roots[axis]) return fs_out_of_memory("the reference's sums");
    for (int64_t turn = 0; turn < n; turn++)
      sums->roots[axis][turn] = (double complex)cexpl(2 * M_PIl * I * turn / n);
  }
  const bool allocated = sums->levels && sums->products && sums->phases && sums->of_star;
  return allocated ? 0 : fs_out_of_memory("the reference's sums");
}

static void free_sums(point_sums *sums) {
  free(sums->levels);
  free(sums->products);
  free(sums->phases);
  free(sums->of_star);
  for (int axis = 0; axis < 3; axis++) free(sums->roots[axis]);
}

static void find_phases(const fs_levels_order *order, int64_t line, int position, const point_sums *sums) {
  const fermisolve_bands *model = &order->series->model;
  const int64_t *n = order->mesh->divisions;
  const int positions[3] = {(int)(line / n[1]), (int)(line % n[1]), position};
  for (int64_t v = 0; v < model->vector_count; v++) {
    double complex phase = 1;
    for (int axis = 0; axis < 3; axis++) {
      const int turn =
          model->vectors[3 * v + (axis + order->series->turn) % 3] * positions[axis] % (int)n[axis];
      phase *= sums->roots[axis][turn < 0 ? turn + n[axis] : turn];
    }
    sums->phases[v] = phase;
  }
}

/* Part 0 is the series itself, and the next three are its derivatives. */
static double sum_row(const fermisolve_bands *model, const double *coefficients, const point_sums *sums,
                      int64_t row, int part) {
  long double total = 0;
  for (int64_t star = 0; star < model->star_count; star++) {
    const double *c = coefficients + (star * model->spins * model->bands + row) * 2;
    total += c[0] * creal(sums->of_star[4 * star + part]) - c[1] * cimag(sums->of_star[4 * star + part]);
  }
  return (double)total;
}

static void sum_fit(const fs_levels_order *order, const point_sums *sums) {
  const fermisolve_bands *model = &order->series->model;
  const int axes = order->target.has_slopes ? 3 : 0;
  memset(sums->of_star, 0, (size_t)model->star_count * 4 * sizeof *sums->of_star);
  for (int64_t v = 0; v < model->vector_count; v++) {
    double complex *own = sums->of_star + (ptrdiff_t)4 * model->stars[v];
    own[0] += sums->phases[v];
    for (int axis = 0; axis < axes; axis++)
      own[1 + axis] += I * model->vectors[3 * v + axis] * sums->phases[v];
  }
  for (int64_t row = 0; row < model->spins * model->bands; row++) {
    sums->levels[row] = sum_row(model, model->coefficients, sums, row, 0);
    if (order->target.is_raised) sums->levels[row] += fabs(sum_row(model, model->doubts, sums, row, 0));
    double slope[3] = {0};
    for (int axis = 0; axis < axes; axis++)
      slope[axis] = sum_row(model, model->coefficients, sums, row, 1 + axis);
    fs_products_of_slope(slope, sums->products + row * FS_PRODUCTS);
  }
}

static void turn_products(int turn, double *products) {
  double given[FS_PRODUCTS];
  memcpy(given, products, sizeof given);
  for (int p = 0; p < FS_PRODUCTS; p++)
    products[p] = given[fs_product_of((fs_first_factor(p) + turn) % 3, (fs_second_factor(p) + turn) % 3)];
}

static int sum_point(const fs_levels_order *order, int64_t line, int position, const point_sums *sums) {
  const fermisolve_bands *model = &order->series->model;
  find_phases(order, line, position, sums);
  if (!model->hamiltonian) sum_fit(order, sums);
  for (int64_t spin = 0; model->hamiltonian && spin < model->spins; spin++) {
    double *products = order->target.has_slopes ? sums->products + spin * model->bands * FS_PRODUCTS : NULL;
    FS_TRY(fs_reference_eigenstates(model, spin, sums->phases, order->target.equal_within,
                                    sums->levels + spin * model->bands, products));
    for (int64_t band = 0; products && band < model->bands; band++)
      turn_products(order->series->turn, products + band * FS_PRODUCTS);
  }
  return 0;
}

typedef struct {
  const fs_processor *processor;
  const fs_levels_order *order;
  int64_t first_line; /* of those that are being taken */
} reference_walk;

static int store_points(const fs_levels_order *order, int64_t line, const fs_line_point *points, int count,
                        const point_sums *sums) {
  const fs_levels_target *target = &order->target;
  for (int p = 0; p < count; p++) {
    FS_TRY(sum_point(order, line, points[p].position, sums));
    const fs_target_point point = {.number = order->first_points[line - order->lines.first] + p,
                                   .images = points[p].images};
    for (int row = 0; row < target->spins * target->bands; row++)
      fs_put_level(target, point, row / target->bands, row % target->bands, sums->levels[row],
                   target->has_slopes ? sums->products + (ptrdiff_t)row * FS_PRODUCTS : NULL);
  }
  return 0;
}

static int store_line(void *context, int64_t index) {
  const reference_walk *walk = context;
  const fs_levels_order *order = walk->order;
  const int64_t line = walk->first_line + index;
  if (fs_should_stop(walk->processor->stop)) return FERMISOLVE_STOPPED;
  fs_line_point *points = fs_allocate(order->mesh->divisions[FS_POINTS], sizeof *points);
  if (!points) return fs_out_of_memory("the reference's sums");
  const int count = fs_points_of_line(order->mesh, line, points);
  point_sums sums = {0};
  int error = count ? allocate_sums(order, &sums) : 0;
  if (!error) error = store_points(order, line, points, count, &sums);
  free_sums(&sums);
  free(points);
  return error;
}

static int open_walk(const fs_processor *processor, const fs_levels_order *order, void **opened) {
  reference_walk *walk = malloc(sizeof *walk);
  if (!walk) return fs_out_of_memory("the reference's sums");
  *walk = (reference_walk){.processor = processor, .order = order};
  *opened = walk;
  return 0;
}

static int take_lines(void *state, fs_range lines) {
  reference_walk *walk = state;
  walk->first_line = lines.first;
  return fs_pool_run(walk->processor->pool, lines.count, store_line, walk);
}

static int rising(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int collect(void *state) {
  const fs_levels_order *order = ((const reference_walk *)state)->order;
  const fs_levels_target *target = &order->target;
  for (int64_t point = 0; order->sorts && point < target->spins * target->points; point++)
    qsort(target->levels + point * target->bands, (size_t)target->bands, sizeof(double), rising);
  return 0;
}

const fs_walker fs_reference_walker = {
    .open = open_walk, .take_lines = take_lines, .collect = collect, .close = free};

/* The contract allows mu 1e-9 eV, and a level gets a tenth of that, or as much of the largest level. */
static int check_levels(double *got, double *right, int bands) {
  qsort(got, (size_t)bands, sizeof *got, rising);
  qsort(right, (size_t)bands, sizeof *right, rising);
  const double allowed = 1e-10 * fmax(1, fmax(-right[0], right[bands - 1]));
  for (int band = 0; band < bands; band++)
    if (!(fabs(got[band] - right[band]) <= allowed))
      return fs_fail(FERMISOLVE_ERROR_VALIDATION,
                     "a level of its dense mesh is %.17g, and the reference's is %.17g", got[band],
                     right[band]);
  return 0;
}

/* The bands may be in any order, so this compares the sums over them. Slopes are allowed 1e-8 of their
 * bounds. */
static int check_products(const fs_levels_order *order, const double *got, const double *right) {
  const double *bounds = order->series->slope_bounds;
  double right_sums[FS_PRODUCTS] = {0};
  double got_sums[FS_PRODUCTS] = {0};
  for (int i = 0; i < order->target.bands * FS_PRODUCTS; i++) {
    right_sums[i % FS_PRODUCTS] += right[i];
    got_sums[i % FS_PRODUCTS] += got[i];
  }
  for (int p = 0; p < FS_PRODUCTS; p++) {
    double sum = 0;
    double allowed = 0;
    for (int q = 0; q < FS_PRODUCTS; q++) {
      sum += order->target.cartesian_map[p][q] * right_sums[q];
      allowed += 1e-8 * fabs(order->target.cartesian_map[p][q]) * bounds[fs_first_factor(q)] *
                 bounds[fs_second_factor(q)];
    }
    if (!(fabs(got_sums[p] - sum) <= allowed + 1e-20))
      return fs_fail(FERMISOLVE_ERROR_VALIDATION,
                     "the slopes at a point of its dense mesh give %.17g, and the reference's %.17g",
                     got_sums[p], sum);
  }
  return 0;
}

static int check_point(const fs_levels_order *order, const fs_line_point *points, int64_t number,
                       const point_sums *right) {
  const fs_levels_target *target = &order->target;
  FS_TRY(sum_point(order, order->lines.first, points[number].position, right));
  for (int64_t spin = 0; spin < target->spins; spin++) {
    const int64_t first = (spin * target->points + number) * target->bands;
    FS_TRY(check_levels(target->levels + first, right->levels + spin * target->bands, target->bands));
    if (target->has_slopes)
      FS_TRY(check_products(order, target->products + first * FS_PRODUCTS,
                            right->products + spin * target->bands * FS_PRODUCTS));
  }
  return 0;
}

int fs_reference_check_line(const fs_levels_order *order, const fs_line_point *points) {
  enum { POINTS = 3 };
  point_sums right;
  int error = allocate_sums(order, &right);
  for (int i = 1; i <= POINTS && !error; i++)
    error = check_point(order, points, (order->target.points - 1) * i / POINTS, &right);
  free_sums(&right);
  return error == FERMISOLVE_ERROR_UNAVAILABLE ? 0 : error;
}
