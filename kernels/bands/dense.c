#include "bands/dense.h"

/* A Hamiltonian's levels that are this close count as equal. */
#define EQUAL_LEVELS_EV 1e-4

static double weight_of_level(const fs_dense_spectrum *dense) {
  return dense->series->model.degeneracy / (double)dense->mesh.points;
}

fs_levels_order fs_order_of(const fs_dense_spectrum *dense, bool with_slopes) {
  fs_levels_order order = {.series = dense->series,
                           .mesh = &dense->mesh,
                           .lines = {.first = 0, .count = dense->mesh.lines},
                           .first_points = dense->first_points,
                           .target = {.spins = (int)dense->series->model.spins,
                                      .bands = (int)dense->series->model.bands,
                                      .has_slopes = with_slopes,
                                      .is_raised = dense->is_raised,
                                      .threshold = FS_INFINITY,
                                      .equal_within = EQUAL_LEVELS_EV / dense->system->method.unit_in_ev,
                                      .weight = weight_of_level(dense)}};
  fs_find_cartesian_map(dense->series, &dense->mesh, order.target.cartesian_map);
  return order;
}

static int allocate_list(const fs_processor *processor, int64_t length, bool with_products,
                         fs_level_list *list) {
  assert(!list->memory);
  *list = (fs_level_list){.length = length, .has_products = with_products};
  return processor->steps->allocate(processor, length * (2 + FS_PRODUCTS * with_products) + 1, &list->memory);
}

void fs_release_list(const fs_processor *processor, fs_level_list *list) {
  if (list->memory) processor->steps->release(processor, list->memory);
  *list = (fs_level_list){0};
}

int fs_store_list(const fs_processor *processor, fs_levels_order *order, fs_level_list *list) {
  fs_levels_target *target = &order->target;
  target->points = order->first_points[order->lines.count];
  FS_TRY(allocate_list(processor, target->points * target->spins * target->bands, target->has_slopes, list));
  target->levels = list->memory;
  target->weights = list->memory + list->length;
  target->products = list->memory + 2 * list->length;
  return fs_store_levels(processor, order);
}

int fs_list_nodes(const fs_processor *processor, const fs_nodes *nodes, fs_level_list *list) {
  const int64_t count = nodes->count;
  FS_TRY(allocate_list(processor, count, nodes->products != NULL, list));
  FS_TRY(processor->steps->copy(processor, list->memory, nodes->levels, count));
  FS_TRY(processor->steps->copy(processor, list->memory + count, nodes->weights, count));
  if (!nodes->products) return 0;
  return processor->steps->copy(processor, list->memory + 2 * count, nodes->products, FS_PRODUCTS * count);
}

/* Of all the system's points, and not just those at hand, so that it does not matter how they are dealt. A kT
 * that is refused anyway does not count. */
static double coldest_kT(const fs_batch *system) {
  double coldest = fs_swept_range(system, FS_KT, 0).least;
  const fermisolve_axis *anneal = system->defects.annealed ? &system->defects.given->anneal_kT_axis : NULL;
  for (int64_t i = 0; anneal && i < anneal->count; i++)
    if (anneal->values[i] > 0) coldest = fmin(coldest, anneal->values[i]);
  return coldest;
}

static bool can_stream(const fs_dense_spectrum *dense, fs_bins *bins) {
  const fermisolve_bands *model = &dense->series->model;
  const fs_method *method = &dense->system->method;
  if (method->smearing != FERMISOLVE_FERMI_DIRAC || !dense->place->processor.steps->walker()->can_bin)
    return false;
  const double levels = (double)dense->mesh.points * (double)(model->spins * model->bands);
  return fs_lay_level_bins(dense->series->level_bounds, levels, coldest_kT(dense->system), method->unit_in_ev,
                           bins);
}

static int list_nodes_of_bins(fs_dense_spectrum *dense, const fs_bins *divided) {
  fs_nodes nodes = {0};
  fs_release_list(&dense->place->processor, &dense->list);
  int error = fs_nodes_of_levels(&dense->bins, divided, weight_of_level(dense), &nodes);
  if (!error) error = fs_list_nodes(&dense->place->processor, &nodes, &dense->list);
  fs_nodes_free(&nodes);
  return error;
}

static int stream(fs_dense_spectrum *dense, const fs_bins *layout) {
  fs_levels_order order = fs_order_of(dense, false);
  order.target.bins = *layout;
  const int error = fs_bin_levels(dense->place, &order);
  dense->bins = order.target.bins;
  return error ? error : list_nodes_of_bins(dense, NULL);
}

/* A method needs the reciprocal basis only to find the shortest diagonal, so any scale will do. */
static int prepare_tetrahedra(fs_dense_spectrum *dense, int64_t kpoints) {
  const fermisolve_bands *model = &dense->series->model;
  fermisolve_mesh given = {
      .spins = model->spins, .kpoints = kpoints, .degeneracy = model->degeneracy, .kmap = dense->kmap};
  memcpy(given.divisions, dense->mesh.divisions, sizeof given.divisions);
  double lattice[9];
  fs_turned_lattice(dense->series, lattice);
  fs_reciprocal_basis(lattice, given.reciprocal);
  return fs_mesh_prepare(&dense->tetrahedra, &given, dense->system->method.smearing,
                         kpoints * model->spins * model->bands);
}

static int refuse_to_store(const char *what, double count, double limit) {
  return fs_refuse(
      "the mesh has %.3g %s, and at most %.3g can be stored; a larger one is streamed, which needs "
      "fermi-dirac smearing, the cpu or gpu backend, and each kT over about 1e-5 of the bands' width",
      count, what, limit);
}

static int store(fs_dense_spectrum *dense) {
  const fs_dense_mesh *mesh = &dense->mesh;
  const bool tetrahedra = fs_is_tetrahedral(dense->system->method.smearing);
  if (mesh->points > FERMISOLVE_MAX_STORED_POINTS)
    return refuse_to_store("points", (double)mesh->points, FERMISOLVE_MAX_STORED_POINTS);
  dense->first_points = fs_allocate(mesh->lines + 1, sizeof *dense->first_points);
  if (tetrahedra) dense->kmap = fs_allocate(mesh->points, sizeof *dense->kmap);
  if (!dense->first_points || (tetrahedra && !dense->kmap)) return fs_out_of_memory("the mesh");
  fs_levels_order order = fs_order_of(dense, false);
  FS_TRY(fs_number_points(mesh, order.lines, dense->first_points, dense->kmap));

  const int64_t kpoints = dense->first_points[mesh->lines];
  const int64_t length = kpoints * order.target.spins * order.target.bands;
  if (length > FERMISOLVE_MAX_LEVELS)
    return refuse_to_store("levels that symmetry does not repeat", (double)length, FERMISOLVE_MAX_LEVELS);
  if (tetrahedra) FS_TRY(prepare_tetrahedra(dense, kpoints));
  order.sorts = tetrahedra;
  return fs_store_list(&dense->place->processor, &order, &dense->list);
}

int fs_make_dense(fs_dense_spectrum *dense, const int64_t divisions[3], bool raised) {
  fs_dense_free(dense);
  dense->is_raised = raised;
  FS_TRY(fs_prepare_mesh(dense->series, divisions, &dense->mesh));
  fs_bins layout;
  return can_stream(dense, &layout) ? stream(dense, &layout) : store(dense);
}

int fs_resolve_band_edges(fs_dense_spectrum *dense, bool *changed) {
  const double count = fs_input_at(dense->system, FS_ELECTRONS, 0) / weight_of_level(dense);
  const int64_t bin = fs_find_unresolved_bin(&dense->bins, count, count * dense->system->method.tolerance);
  *changed = bin >= 0;
  if (bin < 0) return 0;
  fs_levels_order order = fs_order_of(dense, false);
  order.target.bins = fs_divide_bin(&dense->bins, bin);
  int error = fs_bin_levels(dense->place, &order);
  if (!error) error = list_nodes_of_bins(dense, &order.target.bins);
  free(order.target.bins.ends);
  return error;
}

fs_batch fs_batch_on_list(const fs_dense_spectrum *dense, const fs_level_list *list) {
  fs_batch batch = *dense->system;
  batch.levels = list->memory;
  batch.weights = dense->kmap ? NULL : list->memory + list->length;
  batch.method.mesh = dense->kmap ? &dense->tetrahedra : NULL;
  batch.length = list->length;
  batch.shortest = list->length;
  batch.level_count = list->length;
  if (!list->has_products) return batch;
  batch.channels[0] = (fs_channel){.values = list->memory + 2 * list->length, .width = FS_PRODUCTS};
  batch.transport.has_slopes = true;
  batch.corrected = FERMISOLVE_UNCORRECTED; /* these levels were moved as they were made */
  batch.is_solved = true;
  return batch;
}

int fs_process_into(const fs_processor *processor, fs_batch batch, const fs_table *results) {
  const fs_steps *steps = processor->steps;
  const int64_t cells = results->stride * fs_table_width(&results->columns);
  fs_table own = *results;
  FS_TRY(steps->allocate(processor, cells, &own.cells));
  batch.outputs = fs_outputs_to(&own);
  int error = steps->copy(processor, own.cells, results->cells, cells);
  if (!error) error = steps->process(processor, &batch);
  if (!error) error = steps->copy(processor, results->cells, own.cells, cells);
  steps->release(processor, own.cells);
  return error;
}

int fs_solve_dense(const fs_dense_spectrum *dense, const fs_table *results) {
  return fs_process_into(&dense->place->processor, fs_batch_on_list(dense, &dense->list), results);
}

void fs_dense_free(fs_dense_spectrum *dense) {
  fs_release_list(&dense->place->processor, &dense->list);
  fs_mesh_free(&dense->tetrahedra);
  fs_dense_mesh_free(&dense->mesh);
  free(dense->bins.ends);
  free(dense->first_points);
  free(dense->kmap);
  *dense = (fs_dense_spectrum){.place = dense->place, .series = dense->series, .system = dense->system};
}
