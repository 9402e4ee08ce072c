/* The GPU's walker. It takes lines a *slab* at a time, so that their partial sums need little memory however
 * large the mesh is. */
#include "cuda/check.h"
#include "engine/steps.h"

/* A slab's limits. Teams with matrices in device memory get as many doubles again. */
#define SLAB_DOUBLES (64 * FS_MIB)
enum { MOST_SLAB_POINTS = 1 << 24, MOST_LISTED_POINTS = 1 << 21, MOST_TEAMS = 4096 };

typedef struct {
  const fs_processor *processor;
  const fs_levels_order *order;
  double *allocations[20];
  int allocation_count;

  int64_t slab_lines;
  fs_sum_stage planes, lines;
  fs_point_stage points;
  fs_levels_target target; /* with its bins in device memory */

  /* A slab's lists, in host memory. */
  int32_t *slab_line_numbers;
  fs_listed_point *slab_points; /* NULL if every point is irreducible */
  fs_line_point *line_points;
} gpu_walk;

/* Sets the pointer at `place` to new device memory. */
static int allocate(gpu_walk *walk, void *place, int64_t bytes) {
  assert(walk->allocation_count < FS_COUNT_OF(walk->allocations));
  double *memory;
  FS_TRY(fs_gpu_steps.allocate(walk->processor, bytes / 8 + 1, &memory));
  walk->allocations[walk->allocation_count++] = memory;
  memcpy(place, &memory, sizeof memory);
  return 0;
}

/* The host's memory is pageable, so it may be changed as soon as this returns. */
static int queue_upload(const gpu_walk *walk, const void *to, const void *from, int64_t bytes) {
  return FS_CUDA_CODE(
      cudaMemcpyAsync((void *)to, from, (size_t)bytes, cudaMemcpyHostToDevice, walk->processor->stream));
}

/* Replaces the host pointer at `place` with that of a copy. */
static int upload(gpu_walk *walk, void *place, int64_t count, int64_t size) {
  const void *host;
  const void *copy;
  memcpy(&host, place, sizeof host);
  FS_TRY(allocate(walk, &copy, count * size));
  memcpy(place, &copy, sizeof copy);
  return queue_upload(walk, copy, host, count * size);
}

static int upload_axis(gpu_walk *walk, int number, fs_axis_sum *axis) {
  *axis = fs_axis_sum_of(walk->order, number);
  FS_TRY(upload(walk, &axis->first_term, axis->groups + 1, sizeof(int32_t)));
  FS_TRY(upload(walk, &axis->terms, walk->order->series->axes[number].term_count, sizeof(fs_term)));
  return upload(walk, &axis->phases, axis->divisions, 2 * sizeof(double));
}

static int upload_series(gpu_walk *walk) {
  FS_TRY(upload_axis(walk, FS_PLANES, &walk->planes.axis));
  FS_TRY(upload_axis(walk, FS_LINES, &walk->lines.axis));
  FS_TRY(upload_axis(walk, FS_POINTS, &walk->points.axis));
  const fs_axis_sum *first = &walk->planes.axis;
  walk->planes.of_parents = walk->order->series->coefficients;
  return upload(walk, &walk->planes.of_parents, first->source_size * (first->has_doubts ? 2 : 1),
                sizeof(double));
}

static int allocate_lists(gpu_walk *walk) {
  const int64_t along_line = walk->order->mesh->divisions[FS_POINTS];
  walk->slab_line_numbers = fs_allocate(walk->slab_lines, sizeof(int32_t));
  if (!walk->slab_line_numbers) return fs_out_of_memory("a slab of the mesh");
  FS_TRY(allocate(walk, &walk->lines.lines, walk->slab_lines * (int64_t)sizeof(int32_t)));
  if (!walk->order->mesh->rotation_count) return 0;
  walk->slab_points = fs_allocate(walk->slab_lines * along_line, sizeof(fs_listed_point));
  walk->line_points = fs_allocate(along_line, sizeof(fs_line_point));
  if (!walk->slab_points || !walk->line_points) return fs_out_of_memory("a slab of the mesh");
  return allocate(walk, &walk->points.listed,
                  walk->slab_lines * along_line * (int64_t)sizeof(fs_listed_point));
}

static int allocate_slab(gpu_walk *walk) {
  const fs_dense_mesh *mesh = walk->order->mesh;
  const int64_t along_line = mesh->divisions[FS_POINTS];
  const int64_t for_plane = fs_sums_size(&walk->planes.axis);
  const int64_t for_line = fs_sums_size(&walk->lines.axis);
  fs_scratch_need need = {0};
  if (walk->order->series->model.hamiltonian) need = fs_hamiltonian_scratch(&walk->target);

  const int64_t fitting =
      SLAB_DOUBLES / (for_line + for_plane / mesh->divisions[FS_LINES] + along_line * need.for_point);
  const int64_t most_points = mesh->rotation_count ? MOST_LISTED_POINTS : MOST_SLAB_POINTS;
  walk->slab_lines =
      fs_larger(1, fs_smaller(walk->order->lines.count, fs_smaller(fitting, most_points / along_line)));
  const int64_t planes =
      fs_smaller(mesh->divisions[FS_PLANES], walk->slab_lines / mesh->divisions[FS_LINES] + 2);
  FS_TRY(allocate(walk, &walk->planes.sums, planes * for_plane * 8));
  FS_TRY(allocate(walk, &walk->lines.sums, walk->slab_lines * for_line * 8));
  walk->lines.of_parents = walk->planes.sums;
  walk->points.of_lines = walk->lines.sums;

  const int64_t points = walk->slab_lines * along_line + 32; /* whole warps */
  const int64_t teams =
      fs_larger(1, fs_smaller(fs_smaller(points, MOST_TEAMS), SLAB_DOUBLES / (need.for_team + 1)));
  walk->points.scratch_teams = teams;
  FS_TRY(allocate(walk, &walk->points.scratch, (teams * need.for_team + points * need.for_point) * 8));
  return allocate_lists(walk);
}

static int clear_bins(const gpu_walk *walk) {
  const fs_bins *bins = &walk->target.bins;
  return FS_CUDA_CODE(
      cudaMemsetAsync(bins->ends, 0, (size_t)fs_bin_cells(bins) * 8, walk->processor->stream));
}

static int open_walk(const fs_processor *processor, const fs_levels_order *order, void **opened) {
  gpu_walk *walk = malloc(sizeof *walk);
  if (!walk) return fs_out_of_memory("a walk over the mesh");
  *walk = (gpu_walk){.processor = processor, .order = order, .target = order->target};
  *opened = walk;
  FS_TRY(upload_series(walk));
  FS_TRY(allocate_slab(walk));
  fs_bins *bins = &walk->target.bins;
  if (!bins->count) return 0;
  FS_TRY(allocate(walk, &bins->ends, fs_bin_cells(bins) * 8));
  *bins = fs_bins_in(*bins, bins->ends);
  return clear_bins(walk);
}

/* Lists the slab's lines that have irreducible points, and unless all are, those points. */
static void list_slab(gpu_walk *walk, fs_range slab) {
  const fs_dense_mesh *mesh = walk->order->mesh;
  walk->lines.count = 0;
  walk->points.count = 0;
  for (int64_t line = slab.first; line < slab.first + slab.count; line++) {
    const int64_t count =
        walk->slab_points ? fs_points_of_line(mesh, line, walk->line_points) : mesh->divisions[FS_POINTS];
    if (!count) continue;
    for (int64_t p = 0; walk->slab_points && p < count; p++)
      walk->slab_points[walk->points.count + p] =
          (fs_listed_point){.line = (int32_t)walk->lines.count, .point = walk->line_points[p]};
    walk->slab_line_numbers[walk->lines.count++] = (int32_t)line;
    walk->points.count += count;
  }
}

static int queue_slab(gpu_walk *walk, fs_range slab) {
  const fs_levels_order *order = walk->order;
  cudaStream_t stream = walk->processor->stream;
  list_slab(walk, slab);
  if (!walk->lines.count) return 0;
  const int32_t *numbers = walk->slab_line_numbers;
  const int64_t lines_in_plane = order->mesh->divisions[FS_LINES];
  walk->planes.first_plane = numbers[0] / lines_in_plane;
  walk->planes.count = numbers[walk->lines.count - 1] / lines_in_plane + 1 - walk->planes.first_plane;
  walk->lines.first_plane = walk->planes.first_plane;
  if (order->first_points) walk->points.first_number = order->first_points[slab.first - order->lines.first];

  FS_TRY(queue_upload(walk, walk->lines.lines, numbers, walk->lines.count * (int64_t)sizeof *numbers));
  if (walk->slab_points)
    FS_TRY(queue_upload(walk, walk->points.listed, walk->slab_points,
                        walk->points.count * (int64_t)sizeof(fs_listed_point)));
  FS_CUDA(fs_launch_sum_groups(&walk->planes, stream));
  FS_CUDA(fs_launch_sum_groups(&walk->lines, stream));
  if (order->series->model.hamiltonian)
    return FS_CUDA_CODE(fs_launch_hamiltonian_points(&walk->points, &walk->target, stream));
  return FS_CUDA_CODE(fs_launch_fitted_points(&walk->points, &walk->target, stream));
}

static int take_lines(void *state, fs_range lines) {
  gpu_walk *walk = state;
  const int64_t in_slab = fs_divide_up(lines.count, fs_divide_up(lines.count, walk->slab_lines));
  for (int64_t done = 0; done < lines.count; done += in_slab)
    FS_TRY(queue_slab(
        walk, (fs_range){.first = lines.first + done, .count = fs_smaller(in_slab, lines.count - done)}));
  return FS_CUDA_CODE(cudaStreamSynchronize(walk->processor->stream));
}

static int collect(void *state) {
  const gpu_walk *walk = state;
  const fs_bins *bins = &walk->target.bins;
  if (walk->order->sorts) FS_CUDA(fs_launch_sort_bands(&walk->target, walk->processor->stream));
  if (!bins->count) return 0;
  int64_t *cells = fs_allocate(fs_bin_cells(bins), sizeof *cells);
  if (!cells) return fs_out_of_memory("the bins");
  const fs_bins copy = fs_bins_in(*bins, cells);
  const int error = fs_gpu_copy(cells, bins->ends, fs_bin_cells(bins) * 8, walk->processor->stream);
  if (!error) fs_merge_bins(&walk->order->target.bins, &copy);
  free(cells);
  return error ? error : clear_bins(walk);
}

static void close_walk(void *state) {
  gpu_walk *walk = state;
  for (int i = 0; i < walk->allocation_count; i++)
    fs_gpu_steps.release(walk->processor, walk->allocations[i]);
  free(walk->slab_line_numbers);
  free(walk->slab_points);
  free(walk->line_points);
  free(walk);
}

const fs_walker fs_gpu_walker = {
    .can_bin = true, .open = open_walk, .take_lines = take_lines, .collect = collect, .close = close_walk};
