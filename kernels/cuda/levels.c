/* Queues the making of a band model's levels. The planes go in *slabs*, so that their partial sums need
 * little memory however large the mesh is. */
#include "cuda/check.h"
#include "engine/steps.h"

#define SLAB_DOUBLES (8 * FS_MIB)

/* What an order has put into the GPU's memory. */
typedef struct {
  const fs_processor *processor;
  double *allocations[20];
  int count;
} device_arrays;

static int allocate(device_arrays *arrays, int64_t doubles, double **memory) {
  assert(arrays->count < FS_COUNT_OF(arrays->allocations));
  FS_TRY(fs_gpu_steps.allocate(arrays->processor, doubles, memory));
  arrays->allocations[arrays->count++] = *memory;
  return 0;
}

/* Replaces the host pointer at `place` with that of a copy. */
static int upload(device_arrays *arrays, void *place, int64_t count, size_t size) {
  const size_t bytes = (size_t)count * size;
  const void *host;
  double *copy;
  memcpy(&host, place, sizeof host);
  FS_TRY(allocate(arrays, (int64_t)(bytes / sizeof(double)) + 1, &copy));
  memcpy(place, &copy, sizeof copy);
  return FS_CUDA_CODE(cudaMemcpyAsync(copy, host, bytes, cudaMemcpyHostToDevice, arrays->processor->stream));
}

static int upload_stage(device_arrays *arrays, const fs_levels_order *order, int axis, fs_tree_stage *stage) {
  *stage = (fs_tree_stage){.axis = fs_axis_sum_of(order, axis), .nodes = order->mesh->nodes[axis]};
  FS_TRY(upload(arrays, &stage->axis.first_term, stage->axis.groups + 1, sizeof(int32_t)));
  FS_TRY(upload(arrays, &stage->axis.terms, order->series->axes[axis].term_count, sizeof(fs_term)));
  FS_TRY(upload(arrays, &stage->axis.phases, stage->axis.divisions, 2 * sizeof(double)));
  return upload(arrays, &stage->nodes, order->mesh->counts[axis], sizeof(fs_tree_node));
}

static int64_t doubles_for_each_node(const fs_tree_stage *stage) {
  return (int64_t)stage->axis.groups * 2 * stage->axis.rows;
}

static int queue_slab(const fs_levels_order *order, fs_range planes, fs_tree_stage *stages,
                      const double *shares, cudaStream_t stream) {
  stages[FS_PLANES].range = planes;
  for (int axis = FS_PLANES; axis < FS_POINTS; axis++) {
    const fs_tree_stage *own = &stages[axis];
    const int32_t *first_child = order->mesh->first_child[axis] + own->range.first;
    FS_CUDA(fs_launch_sum_groups(own, stream));
    fs_tree_stage *next = &stages[axis + 1];
    next->range =
        (fs_range){.first = first_child[0], .count = first_child[own->range.count] - first_child[0]};
    next->of_parents = own->sums;
    next->first_parent = own->range.first;
    next->parent_stride = doubles_for_each_node(own);
  }
  const fs_levels_target target = fs_target_of(order);
  return FS_CUDA_CODE(fs_launch_sum_points(&stages[FS_POINTS], &target, shares, stream));
}

static int queue_order(device_arrays *arrays, const fs_levels_order *order) {
  const fs_series *series = order->series;
  const fs_dense_mesh *mesh = order->mesh;
  cudaStream_t stream = arrays->processor->stream;
  fs_tree_stage stages[FS_TREE_DEPTH];
  for (int axis = 0; axis < FS_TREE_DEPTH; axis++) FS_TRY(upload_stage(arrays, order, axis, &stages[axis]));
  const double *shares = mesh->shares;
  FS_TRY(upload(arrays, &shares, mesh->counts[FS_POINTS], sizeof(double)));
  stages[FS_PLANES].of_parents = order->adds_doubts ? series->doubts : series->coefficients;
  FS_TRY(upload(arrays, &stages[FS_PLANES].of_parents, series->model->star_count * 2 * series->rows,
                sizeof(double)));

  const int64_t for_plane = doubles_for_each_node(&stages[FS_PLANES]);
  const int64_t for_its_lines = mesh->divisions[1] * doubles_for_each_node(&stages[FS_LINES]);
  const int64_t planes = mesh->counts[FS_PLANES];
  const int64_t in_slab = fs_smaller(planes, fs_larger(1, SLAB_DOUBLES / (for_plane + for_its_lines)));
  FS_TRY(allocate(arrays, in_slab * for_plane, &stages[FS_PLANES].sums));
  FS_TRY(allocate(arrays, in_slab * for_its_lines, &stages[FS_LINES].sums));
  for (int64_t first = 0; first < planes; first += in_slab) {
    const fs_range slab = {.first = first, .count = fs_smaller(in_slab, planes - first)};
    FS_TRY(queue_slab(order, slab, stages, shares, stream));
  }
  const fs_levels_target target = fs_target_of(order);
  return order->sorts ? FS_CUDA_CODE(fs_launch_sort_bands(&target, stream)) : 0;
}

int fs_gpu_make_levels(const fs_processor *processor, const fs_levels_order *order) {
  device_arrays arrays = {.processor = processor};
  const int error = queue_order(&arrays, order);
  for (int i = 0; i < arrays.count; i++) fs_gpu_steps.release(processor, arrays.allocations[i]);
  return error;
}
