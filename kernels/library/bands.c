/* A band model for the caller: its check, and its levels on a mesh. */
#include "bands/pass.h"
#include "library/context.h"

int fermisolve_check_bands(const fermisolve_bands *model) {
  fs_caller caller;
  fs_enter_host(&caller);
  fs_series series;
  const int error = fs_arrange_series(model, &series);
  fs_series_free(&series);
  return fs_leave(&caller, error);
}

static int list_kpoints(const fs_levels_order *order, double *kpoints) {
  fs_line_point *points = fs_allocate(order->mesh->divisions[FS_POINTS], sizeof *points);
  if (!points) return fs_out_of_memory("the mesh");
  for (int64_t line = 0; line < order->mesh->lines; line++) {
    const int count = fs_points_of_line(order->mesh, line, points);
    for (int p = 0; p < count; p++)
      fs_kpoint_of(order->series, order->mesh, line, points[p].position,
                   kpoints + 3 * (order->first_points[line] + p));
  }
  free(points);
  return 0;
}

static int sample(const fs_series *series, const fs_dense_mesh *mesh, int64_t *first_points,
                  fermisolve_sampled_bands *sampled) {
  const fermisolve_bands *model = &series->model;
  const fs_range lines = {.first = 0, .count = mesh->lines};
  FS_TRY(fs_number_points(mesh, lines, first_points, NULL));
  const int64_t count = first_points[mesh->lines];
  const int64_t levels = count * model->spins * model->bands;
  if (levels > FERMISOLVE_MAX_LEVELS)
    return fs_refuse("the mesh has %lld levels that symmetry does not repeat; the limit is %d",
                     (long long)levels, FERMISOLVE_MAX_LEVELS);
  *sampled = (fermisolve_sampled_bands){.count = count,
                                        .kpoints = fs_allocate(3 * count, sizeof(double)),
                                        .levels = fs_allocate(levels, sizeof(double)),
                                        .weights = fs_allocate(levels, sizeof(double)),
                                        .doubts = calloc((size_t)levels, sizeof(double))};
  if (!sampled->kpoints || !sampled->levels || !sampled->weights || !sampled->doubts)
    return fs_out_of_memory("the levels of a mesh");
  fs_levels_order order = {.series = series,
                           .mesh = mesh,
                           .lines = lines,
                           .first_points = first_points,
                           .sorts = model->hamiltonian != NULL,
                           .target = {.spins = (int)model->spins,
                                      .bands = (int)model->bands,
                                      .threshold = FS_INFINITY,
                                      .levels = sampled->levels,
                                      .weights = sampled->weights,
                                      .points = count,
                                      .weight = model->degeneracy / (double)mesh->points}};
  const fs_processor processor = {.steps = &fs_cpu_steps};
  FS_TRY(list_kpoints(&order, sampled->kpoints));
  FS_TRY(fs_store_levels(&processor, &order));
  if (!model->doubts) return 0;
  order.target.levels = sampled->doubts;
  order.target.is_raised = true;
  FS_TRY(fs_store_levels(&processor, &order));
  for (int64_t i = 0; i < levels; i++) sampled->doubts[i] -= sampled->levels[i];
  return 0;
}

int fermisolve_bands_on_mesh(const fermisolve_bands *model, const int64_t mesh[3],
                             fermisolve_sampled_bands *sampled) {
  if (!mesh || !sampled) return fs_refuse("the mesh or the place for its levels is NULL");
  *sampled = (fermisolve_sampled_bands){0};
  fs_caller caller;
  fs_enter_host(&caller);
  fs_series series;
  fs_dense_mesh dense = {0};
  int error = fs_arrange_series(model, &series);
  if (!error) error = fs_prepare_mesh(&series, mesh, &dense);
  if (!error && dense.points > FERMISOLVE_MAX_STORED_POINTS)
    error =
        fs_refuse("the mesh has %.3g points; the limit for listing its levels is %d, as 512 x 512 x 512 has",
                  (double)dense.points, FERMISOLVE_MAX_STORED_POINTS);
  int64_t *first_points = error ? NULL : fs_allocate(dense.lines + 1, sizeof *first_points);
  if (!error)
    error = first_points ? sample(&series, &dense, first_points, sampled) : fs_out_of_memory("the mesh");
  free(first_points);
  fs_dense_mesh_free(&dense);
  fs_series_free(&series);
  return fs_leave(&caller, error);
}

void fermisolve_sampled_bands_free(fermisolve_sampled_bands *sampled) {
  if (!sampled) return;
  free(sampled->kpoints);
  free(sampled->levels);
  free(sampled->weights);
  free(sampled->doubts);
  *sampled = (fermisolve_sampled_bands){0};
}
