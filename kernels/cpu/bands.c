/* A band model's levels on a CPU, a plane at a time. This file is compiled once for each instruction set. */
#include "bands/sums.h"
#include "cpu/cpu.h"

typedef struct {
  const fs_levels_order *order;
  fs_stop *stop;
} plane_loop;

static void sum_groups(const fs_axis_sum *axis, int position, const double *of_parent, double *own) {
  for (int group = 0; group < axis->groups; group++)
    for (int row = 0; row < axis->rows; row += FS_LANES)
      fs_sum_group(axis, position, group, row, of_parent, own);
}

static void sum_line(const fs_levels_order *order, int64_t line, const double *of_line) {
  const fs_dense_mesh *mesh = order->mesh;
  const fs_axis_sum axis = fs_axis_sum_of(order, FS_POINTS);
  const fs_levels_target target = fs_target_of(order);
  const int32_t *first_point = mesh->first_child[FS_LINES];
  for (int64_t point = first_point[line]; point < first_point[line + 1]; point++) {
    for (int row = 0; row < axis.rows; row += FS_LANES)
      fs_sum_point(&axis, mesh->nodes[FS_POINTS][point].position, row, of_line, &target, point,
                   mesh->shares[point]);
    for (int spin = 0; order->sorts && spin < target.spins; spin++)
      fs_sort_bands(target.levels + (spin * target.points + point) * target.bands, target.bands);
  }
}

static int sum_plane(void *context, int64_t plane) {
  const plane_loop *loop = context;
  const fs_levels_order *order = loop->order;
  const fs_dense_mesh *mesh = order->mesh;
  const fs_axis_sum first = fs_axis_sum_of(order, FS_PLANES);
  const fs_axis_sum second = fs_axis_sum_of(order, FS_LINES);
  if (fs_should_stop(loop->stop)) return FERMISOLVE_STOPPED;
  double *of_plane = fs_allocate((int64_t)(first.groups + second.groups) * 2 * first.rows, sizeof(double));
  if (!of_plane) return fs_out_of_memory("a plane of the mesh");
  double *of_line = of_plane + (int64_t)first.groups * 2 * first.rows;

  const double *coefficients = order->adds_doubts ? order->series->doubts : order->series->coefficients;
  sum_groups(&first, mesh->nodes[FS_PLANES][plane].position, coefficients, of_plane);
  const int32_t *first_line = mesh->first_child[FS_PLANES];
  for (int64_t line = first_line[plane]; line < first_line[plane + 1]; line++) {
    sum_groups(&second, mesh->nodes[FS_LINES][line].position, of_plane, of_line);
    sum_line(order, line, of_line);
  }
  free(of_plane);
  return 0;
}

int FS_CPU_BANDS(const fs_levels_order *order, fs_pool *pool, fs_stop *stop) {
  plane_loop loop = {.order = order, .stop = stop};
  return fs_pool_run(pool, order->mesh->counts[FS_PLANES], sum_plane, &loop);
}
