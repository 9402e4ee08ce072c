/* A band model's levels on a CPU. This file is compiled once for each instruction set. */
#include "bands/hamiltonian.h"
#include "cpu/cpu.h"
#include <stdatomic.h>

/* All workers' bins together stay under this, unless one worker's alone do not. */
#define MOST_BIN_BYTES (1024 * FS_MIB)

/* What one thread has. Its memory is allocated when it first gets a line. */
typedef struct {
  fs_levels_target target; /* with bins of its own */
  int64_t plane;           /* the one that `of_plane` is for */
  double *of_plane, *of_line;
  fs_line_point *points;
  fs_lanes *eigen_memory;
} worker;

typedef struct {
  const fs_levels_order *order;
  fs_pool *pool;
  fs_axis_sum axes[3];
  fs_range lines; /* that the workers are taking */
  int64_t lines_at_once;
  atomic_llong lines_taken;
  int worker_count;
  worker workers[];
} cpu_walk;

static int open_walk(const fs_processor *processor, const fs_levels_order *order, void **opened) {
  const fermisolve_bands *model = &order->series->model;
  const int64_t bin_cells = fs_bin_cells(&order->target.bins);
  const int64_t levels = order->mesh->points * model->bands / fs_larger(1, order->mesh->rotation_count);
  /* A worker must have work enough to repay clearing and merging its bins. */
  const int64_t repaid = 16 * levels * (model->hamiltonian ? model->bands : 1) / (bin_cells + 1);
  const int64_t fitting = MOST_BIN_BYTES / 8 / (bin_cells + 1);
  const int64_t count =
      fs_larger(1, fs_smaller(fs_pool_threads(processor->pool), fs_smaller(repaid, fitting)));
  cpu_walk *walk = calloc(1, sizeof *walk + (size_t)count * sizeof(worker));
  if (!walk) return fs_out_of_memory("the workers");
  *opened = walk;
  walk->order = order;
  walk->pool = processor->pool;
  walk->worker_count = (int)count;
  for (int axis = 0; axis < 3; axis++) walk->axes[axis] = fs_axis_sum_of(order, axis);
  return 0;
}

/* The first worker fills the order's own bins. */
static int equip(const cpu_walk *walk, worker *own) {
  const fs_levels_target *target = &walk->order->target;
  const int64_t size = walk->order->series->model.hamiltonian ? target->bands : 0;
  own->target = *target;
  own->plane = -1;
  own->of_plane = fs_allocate(fs_sums_size(&walk->axes[FS_PLANES]), sizeof(double));
  own->of_line = fs_allocate(fs_sums_size(&walk->axes[FS_LINES]), sizeof(double));
  own->points = fs_allocate(walk->axes[FS_POINTS].divisions, sizeof *own->points);
  own->eigen_memory = fs_allocate(fs_eigen_space_size(size, target->has_slopes), sizeof(fs_lanes));
  if (own != walk->workers && target->bins.count) {
    own->target.bins.ends = calloc((size_t)fs_bin_cells(&target->bins), sizeof(int64_t));
    if (!own->target.bins.ends) return fs_out_of_memory("a thread's bins");
    own->target.bins = fs_bins_in(target->bins, own->target.bins.ends);
  }
  const bool allocated = own->of_plane && own->of_line && own->points && own->eigen_memory;
  return allocated ? 0 : fs_out_of_memory("a line of the mesh");
}

static void sum_groups(const fs_axis_sum *axis, int64_t position, const double *of_parent, double *own) {
  for (int variant = 0; variant < axis->variants; variant++)
    for (int group = 0; group < axis->groups; group++)
      for (int row = 0; row < axis->rows; row += FS_LANES)
        fs_sum_group(axis, (int)position, variant, group, row, of_parent, own);
}

static void put_fitted_line(const fs_axis_sum *axis, const worker *own, int count, int64_t first_point) {
  for (int p = 0; p < count; p++) {
    const fs_target_point point = {.number = first_point + p, .images = own->points[p].images};
    for (int row = 0; row < axis->rows; row += FS_LANES)
      fs_put_fitted_levels(axis, own->points[p].position, row, own->of_line, &own->target, point);
  }
}

static void put_hamiltonian_line(const fs_axis_sum *axis, const worker *own, int count, int64_t first_point) {
  const fs_levels_target *target = &own->target;
  const fs_lane_array memory = {.first = own->eigen_memory, .stride = 1};
  const fs_eigen_space space = fs_eigen_space_in(memory, target->bands, target->has_slopes);
  for (int first = 0; first < count; first += FS_KPOINT_LANES) {
    fs_point_lanes lanes = {.of_line = own->of_line,
                            .count = (int)fs_smaller(FS_KPOINT_LANES, count - first)};
    for (int lane = 0; lane < FS_KPOINT_LANES; lane++) {
      const int p = lane < lanes.count ? first + lane : first;
      lanes.positions[lane] = own->points[p].position;
      lanes.points[lane] = (fs_target_point){.number = first_point + p, .images = own->points[p].images};
    }
    for (; lanes.spin < target->spins; lanes.spin++) {
      fs_reduce_hamiltonian(axis, &lanes, &space);
      if (target->has_slopes)
        fs_put_eigenstates(axis, &lanes, &space, target);
      else
        fs_put_eigenvalues(&lanes, space.reduced, space.n, target);
    }
  }
}

static void take_line(const cpu_walk *walk, worker *own, int64_t line) {
  const fs_levels_order *order = walk->order;
  const int count = fs_points_of_line(order->mesh, line, own->points);
  if (!count) return;
  const int64_t plane = line / order->mesh->divisions[1];
  if (plane != own->plane)
    sum_groups(&walk->axes[FS_PLANES], plane, order->series->coefficients, own->of_plane);
  own->plane = plane;
  sum_groups(&walk->axes[FS_LINES], line % order->mesh->divisions[1], own->of_plane, own->of_line);

  const int64_t first_point = order->first_points ? order->first_points[line - order->lines.first] : 0;
  if (order->series->model.hamiltonian)
    put_hamiltonian_line(&walk->axes[FS_POINTS], own, count, first_point);
  else
    put_fitted_line(&walk->axes[FS_POINTS], own, count, first_point);
}

static int work(void *context, int64_t index) {
  cpu_walk *walk = context;
  worker *own = &walk->workers[index];
  for (;;) {
    const int64_t first = atomic_fetch_add(&walk->lines_taken, walk->lines_at_once);
    if (first >= walk->lines.count) return 0;
    if (!own->points) FS_TRY(equip(walk, own));
    for (int64_t i = first; i < fs_smaller(first + walk->lines_at_once, walk->lines.count); i++)
      take_line(walk, own, walk->lines.first + i);
  }
}

static int take_lines(void *state, fs_range lines) {
  enum { TURNS_OF_EACH_WORKER = 16 };
  cpu_walk *walk = state;
  walk->lines = lines;
  walk->lines_at_once = fs_divide_up(lines.count, (int64_t)TURNS_OF_EACH_WORKER * walk->worker_count);
  walk->lines_taken = 0;
  return fs_pool_run(walk->pool, walk->worker_count, work, walk);
}

static void dismiss(const cpu_walk *walk, worker *own) {
  if (own != walk->workers) free(own->target.bins.ends);
  free(own->of_plane);
  free(own->of_line);
  free(own->points);
  free(own->eigen_memory);
  *own = (worker){.plane = -1};
}

static int collect(void *state) {
  cpu_walk *walk = state;
  const fs_levels_target *target = &walk->order->target;
  for (worker *own = walk->workers + 1; own < walk->workers + walk->worker_count; own++) {
    if (own->target.bins.ends) fs_merge_bins(&target->bins, &own->target.bins);
    dismiss(walk, own);
  }
  for (int64_t point = 0; walk->order->sorts && point < target->spins * target->points; point++)
    fs_sort_bands(target->levels + point * target->bands, target->bands);
  return 0;
}

static void close_walk(void *state) {
  cpu_walk *walk = state;
  for (int i = 0; i < walk->worker_count; i++) dismiss(walk, &walk->workers[i]);
  free(walk);
}

const fs_walker FS_CPU_WALKER = {
    .can_bin = true, .open = open_walk, .take_lines = take_lines, .collect = collect, .close = close_walk};
