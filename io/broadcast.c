#include "io/broadcast.h"
#include "common.h"

int fs_broadcast_plan(fs_broadcast *broadcast, const fs_dataset *weights, const fs_dataset *levels) {
  *broadcast = (fs_broadcast){.weights = weights, .levels = levels};
  int64_t stride = 1;
  bool fits = weights->rank > 0 || weights->count == 1;
  for (int own = weights->rank - 1, axis = levels->rank - 1; own >= 0 && fits; own--, axis--) {
    if (weights->shape[own] == 1) continue;
    fits = axis >= 0 && weights->shape[own] == levels->shape[axis];
    if (fits) broadcast->stride[axis] = stride;
    stride *= (int64_t)weights->shape[own];
  }
  if (fits) return 0;
  return fs_refuse("weights %s of shape %s do not broadcast against levels %s of shape %s; axes are matched "
                   "from the last, and Fortran and MATLAB list them in reverse",
                   weights->name, fs_shape_of(weights).text, levels->name, fs_shape_of(levels).text);
}

/* The weight of level `at`, and in *run how many levels from there lie in the same row. */
static int64_t weight_index(const fs_broadcast *broadcast, int64_t at, int64_t end, int64_t *run) {
  const fs_dataset *levels = broadcast->levels;
  int64_t index = 0;
  int64_t row = (int64_t)levels->shape[levels->rank - 1];
  *run = fs_smaller(end - at, row - at % row);
  for (int axis = levels->rank - 1; axis >= 0; axis--) {
    index += at % (int64_t)levels->shape[axis] * broadcast->stride[axis];
    at /= (int64_t)levels->shape[axis];
  }
  return index;
}

int fs_broadcast_read(const fs_broadcast *broadcast, fs_range range, double *values) {
  if (broadcast->weights->count == broadcast->levels->count || !range.count)
    return fs_dataset_read(broadcast->weights, range, FS_AS_DOUBLE, values);
  int64_t end = range.first + range.count;
  int64_t step = broadcast->stride[broadcast->levels->rank - 1];
  int64_t lowest = INT64_MAX;
  int64_t highest = 0;
  int64_t run;
  for (int64_t at = range.first; at < end; at += run) {
    int64_t index = weight_index(broadcast, at, end, &run);
    lowest = fs_smaller(lowest, index);
    highest = fs_larger(highest, index + (run - 1) * step);
  }
  double *span = fs_allocate(highest - lowest + 1, sizeof *span);
  int error =
      span ? fs_dataset_read(broadcast->weights, (fs_range){.first = lowest, .count = highest - lowest + 1},
                             FS_AS_DOUBLE, span)
           : fs_out_of_memory("weights");
  for (int64_t at = range.first; at < end && !error; at += run) {
    const double *from = span + weight_index(broadcast, at, end, &run) - lowest;
    for (int64_t i = 0; i < run; i++) *values++ = from[i * step];
  }
  free(span);
  return error;
}
