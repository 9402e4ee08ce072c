#include "bands/dense.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"
#include "reference/bands.h"
#include "reference/check.h"

static bool is_gpu(const fs_workplace *place) {
  return place->backend == FERMISOLVE_BACKEND_GPU;
}

/* A method needs the reciprocal basis only to find the shortest diagonal, so any scale will do. */
static int prepare_tetrahedra(const fermisolve_bands *model, fs_dense_spectrum *dense) {
  fermisolve_mesh given = {.spins = model->spins,
                           .kpoints = dense->mesh.counts[FS_POINTS],
                           .degeneracy = model->degeneracy,
                           .kmap = dense->mesh.kmap};
  memcpy(given.divisions, dense->mesh.divisions, sizeof given.divisions);
  fs_reciprocal_basis(model->lattice, given.reciprocal);
  dense->batch.weights = NULL;
  dense->batch.method.mesh = &dense->tetrahedra;
  return fs_mesh_prepare(&dense->tetrahedra, &given, dense->batch.method.smearing, dense->batch.length);
}

int fs_make_dense(const fs_workplace *place, const fs_batch *system, const fs_series *series,
                  const int64_t divisions[3], fs_dense_spectrum *dense) {
  const fermisolve_bands *model = series->model;
  const fs_processor *processor = &place->processor;
  const bool tetrahedra = fs_is_tetrahedral(system->method.smearing);
  fs_dense_free(place, dense);
  FS_TRY(fs_reduce_mesh(model, divisions, tetrahedra, &dense->mesh));
  const int64_t length = dense->mesh.counts[FS_POINTS] * model->spins * model->bands;
  dense->order = (fs_levels_order){.series = series, .mesh = &dense->mesh, .sorts = tetrahedra};
  FS_TRY(processor->steps->allocate(processor, 2 * length, &dense->order.levels));
  dense->order.weights = dense->order.levels + length;

  dense->batch = *system;
  dense->batch.levels = dense->order.levels;
  dense->batch.weights = dense->order.weights;
  dense->batch.length = length;
  dense->batch.shortest = length;
  dense->batch.level_count = length;
  if (tetrahedra) FS_TRY(prepare_tetrahedra(model, dense));
  return processor->steps->make_levels(processor, &dense->order);
}

int fs_add_doubts(const fs_workplace *place, fs_dense_spectrum *dense) {
  dense->order.adds_doubts = true;
  return place->processor.steps->make_levels(&place->processor, &dense->order);
}

static int solve_on_gpu(const fs_processor *processor, fs_batch batch, const fs_table *results) {
  const int64_t cells = results->stride * fs_table_width(&results->columns);
  fs_table on_device = *results;
  FS_TRY(processor->steps->allocate(processor, cells, &on_device.cells));
  batch.outputs = fs_outputs_to(&on_device);
  int error = fs_gpu_process_with_constants(batch, processor->stream);
  if (!error) error = fs_gpu_copy(results->cells, on_device.cells, cells * 8, processor->stream);
  processor->steps->release(processor, on_device.cells);
  return error;
}

int fs_solve_dense(const fs_workplace *place, const fs_dense_spectrum *dense, const fs_table *results) {
  const fs_processor *processor = &place->processor;
  if (is_gpu(place)) return solve_on_gpu(processor, dense->batch, results);
  fs_batch batch = dense->batch;
  batch.outputs = fs_outputs_to(results);
  return fs_host_solve_batch(&batch, NULL, place->backend, processor->pool, processor->stop);
}

static int read_order(void *state, const fermisolve_piece *piece) {
  const fs_levels_order *order = state;
  const size_t bytes = (size_t)piece->range.count * sizeof(double);
  memcpy(piece->levels, order->levels + piece->range.first, bytes);
  if (piece->weights) memcpy(piece->weights, order->weights + piece->range.first, bytes);
  return 0;
}

/* `order` points at levels in host memory. */
static int check_on_host(const fs_dense_spectrum *dense, fs_levels_order *order, const fs_table *results,
                         int64_t row, bool briefly, fermisolve_validation *validation) {
  FS_TRY(fs_reference_check_levels(order));
  fs_job job = {.whole = dense->batch,
                .source = {.state = order, .has_weights = dense->batch.weights != NULL, .read = read_order}};
  job.whole.levels = NULL;
  job.whole.weights = NULL;
  fs_table got = {.cells = results->cells + row, .stride = results->stride, .columns = results->columns};
  got.columns.entries[FS_MESH_ERROR] = 0;
  got.columns.entries[FS_MESH_USED] = 0;
  return fs_check_item(&job, dense->batch.first_item + row, &got,
                       briefly ? FS_SPARE_LONG_SYSTEMS : FS_SOLVE_AGAIN, validation);
}

int fs_check_dense(const fs_workplace *place, const fs_dense_spectrum *dense, const fs_table *results,
                   int64_t row, bool briefly, fermisolve_validation *validation) {
  fs_levels_order order = dense->order;
  if (!is_gpu(place)) return check_on_host(dense, &order, results, row, briefly, validation);
  const int64_t length = dense->batch.length;
  double *copy = fs_allocate(2 * length, sizeof *copy);
  if (!copy) return fs_out_of_memory("validation");
  int error = fs_gpu_copy(copy, order.levels, 2 * length * 8, place->processor.stream);
  order.levels = copy;
  order.weights = copy + length;
  if (!error) error = check_on_host(dense, &order, results, row, briefly, validation);
  free(copy);
  return error;
}

void fs_dense_free(const fs_workplace *place, fs_dense_spectrum *dense) {
  if (dense->order.levels) place->processor.steps->release(&place->processor, dense->order.levels);
  fs_mesh_free(&dense->tetrahedra);
  fs_dense_mesh_free(&dense->mesh);
  *dense = (fs_dense_spectrum){0};
}
