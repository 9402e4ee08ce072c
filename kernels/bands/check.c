/* Checking a dense spectrum against the reference, in three steps: that the backend makes the right levels at
 * a few points, that its bins lost none, and that the results are right for its list. */
#include "reference/check.h"
#include "bands/dense.h"
#include "reference/bands.h"

/* The caller frees the copy's memory, after an error too. */
static int copy_to_host(const fs_processor *processor, const fs_level_list *list, fs_level_list *copy) {
  const int64_t doubles = list->length * (2 + FS_PRODUCTS * list->has_products);
  *copy = *list;
  copy->memory = fs_allocate(doubles, sizeof(double));
  if (!copy->memory) return fs_out_of_memory("validation");
  return doubles ? processor->steps->copy(processor, copy->memory, list->memory, doubles) : 0;
}

/* One with irreducible points, and if possible of no high symmetry. Line 0 always has some. */
static int64_t choose_line(const fs_dense_mesh *mesh, fs_line_point *points) {
  const int64_t *n = mesh->divisions;
  int64_t line = n[FS_PLANES] / 11 * n[FS_LINES] + n[FS_LINES] / 4;
  while (!fs_points_of_line(mesh, line, points)) line--;
  return line;
}

static int check_line(const fs_dense_spectrum *dense, bool with_slopes, fs_line_point *points) {
  const fs_processor *processor = &dense->place->processor;
  fs_levels_order order = fs_order_of(dense, with_slopes);
  order.lines = (fs_range){.first = choose_line(&dense->mesh, points), .count = 1};
  const int64_t first_points[] = {0, fs_points_of_line(&dense->mesh, order.lines.first, points)};
  order.first_points = first_points;

  fs_level_list made = {0};
  fs_level_list copy = {0};
  int error = fs_store_list(processor, &order, &made);
  if (!error) error = copy_to_host(processor, &made, &copy);
  if (!error) {
    order.target.levels = copy.memory;
    order.target.products = copy.memory + 2 * copy.length;
    error = fs_reference_check_line(&order, points);
  }
  fs_release_list(processor, &made);
  free(copy.memory);
  return error;
}

static int check_levels(const fs_dense_spectrum *dense, bool with_slopes) {
  const fs_bins *bins = &dense->bins;
  const int64_t levels = dense->mesh.points * dense->series->model.spins * dense->series->model.bands;
  int64_t binned = 0;
  for (int64_t bin = 0; bin < bins->count; bin++) binned += bins->sums[bin * bins->sums_per_bin];
  if (bins->count && binned != levels)
    return fs_fail(FERMISOLVE_ERROR_VALIDATION, "its bins hold %lld of its %lld levels", (long long)binned,
                   (long long)levels);
  fs_line_point *points = fs_allocate(dense->mesh.divisions[FS_POINTS], sizeof *points);
  const int error = points ? check_line(dense, with_slopes, points) : fs_out_of_memory("validation");
  free(points);
  return error;
}

static int read_list(void *state, const fermisolve_piece *piece) {
  const fs_level_list *list = state;
  const size_t bytes = (size_t)piece->range.count * sizeof(double);
  memcpy(piece->levels, list->memory + piece->range.first, bytes);
  if (piece->weights) memcpy(piece->weights, list->memory + list->length + piece->range.first, bytes);
  return 0;
}

/* Both lists are in host memory. */
static int check_row(const fs_dense_spectrum *dense, fs_level_list *list, const fs_level_list *sloped,
                     const fs_table *results, int64_t row, fs_checks *checks) {
  fs_job job = {.whole = fs_batch_on_list(dense, list), .source = {.state = list, .read = read_list}};
  job.source.has_weights = job.whole.weights != NULL;
  job.whole.levels = NULL;
  job.whole.weights = NULL;
  const fs_table got = {
      .cells = results->cells + row, .stride = results->stride, .columns = results->columns};
  const int64_t item = dense->system->first_item + row;
  FS_TRY(fs_check_item(&job, item, &got, checks->briefly ? FS_SPARE_ALL_LISTS : FS_SOLVE_AGAIN,
                       &checks->validation));
  fs_batch with_slopes = fs_batch_on_list(dense, sloped);
  fs_narrow_batch(&with_slopes, (fs_range){.first = item, .count = 1});
  return fs_check_transport(&with_slopes, &got, &checks->validation);
}

int fs_check_dense(const fs_dense_spectrum *dense, const fs_level_list *sloped, const fs_table *results,
                   fs_checks *checks) {
  const fs_processor *processor = &dense->place->processor;
  int64_t row = 0;
  while (row < dense->system->items && !checks->wants(checks->state, row)) row++;
  if (row == dense->system->items) return 0;
  FS_TRY(check_levels(dense, sloped->has_products));

  fs_level_list list = {0};
  fs_level_list with_slopes = {0};
  int error = copy_to_host(processor, &dense->list, &list);
  if (!error) error = copy_to_host(processor, sloped, &with_slopes);
  for (; row < dense->system->items && !error; row++)
    if (checks->wants(checks->state, row))
      error = check_row(dense, &list, &with_slopes, results, row, checks);
  free(list.memory);
  free(with_slopes.memory);
  return error;
}
