/* Systems laid out for a backend, and how one of them is picked out. */
#ifndef FS_BATCH_H
#define FS_BATCH_H

#include "defects/table.h"
#include "numerics/method.h"
#include "numerics/results.h"

/* The numbers that each system has. A sweep's axes replace the first three. */
enum {
  FS_KT,
  FS_EXCESS,
  FS_MU,
  FS_AXES,
  FS_ELECTRONS = FS_AXES,
  FS_GUESS,
  FS_EXCESS_SCALE,
  FS_VOLUME,
  FS_VBM,
  FS_INPUTS
};

typedef struct {
  double least, most;
} fs_interval;

typedef struct {
  const double *values; /* or NULL */
  uint32_t count, repeat;
  int64_t run;       /* the mean number of points in a row whose values share an fs_kT_class */
  fs_interval range; /* of the finite values */
} fs_axis;

/* An *item* is one system at one sweep point: item = system * points + point. */
typedef struct {
  fs_method method;
  const void *levels;
  const double *weights;  /* or NULL */
  const int64_t *offsets; /* or NULL; levels[0] is level offsets[0] */
  int64_t length;         /* of every system; with offsets, a bound on the longest */
  int64_t shortest;       /* a bound on the shortest */
  double weight;
  bool single, shared_weights;
  fermisolve_values inputs[FS_INPUTS];
  fs_axis axes[FS_AXES];
  fs_defects defects; /* with no rows if there are none */
  int64_t points;
  int64_t first_item, items; /* the ones to solve */
  fs_outputs outputs;        /* [items] */
  double *occupations;       /* laid out like levels, or NULL */
} fs_batch;

typedef struct {
  const void *levels;
  const double *weights; /* or NULL, and then each level has `weight` */
  double *occupations;
  double weight;
  int64_t length;
  bool single;
} fs_system;

/* What a system is solved at. */
typedef struct {
  double electrons, excess, kT, mu;
  double beta; /* 1 / fs_width */
} fs_point;

FS_INLINE double fs_width(const fs_point *point) {
  return fs_max(point->kT, 1e-300);
}

FS_INLINE double fs_value_at(const fermisolve_values *values, int64_t system) {
  return values->data ? values->data[system * values->stride] : values->value;
}

FS_INLINE double fs_level_at(const fs_system *system, int64_t index) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only a system of no levels may lack them
  return system->single ? ((const float *)system->levels)[index] : ((const double *)system->levels)[index];
}

FS_INLINE double fs_weight_at(const fs_system *system, int64_t index) {
  return system->weights ? system->weights[index] : system->weight;
}

FS_INLINE int64_t fs_first_level(const fs_batch *batch, int64_t system) {
  return batch->offsets ? batch->offsets[system] - batch->offsets[0] : system * batch->length;
}

FS_INLINE fs_range fs_levels_of(const fs_batch *batch, int64_t system) {
  fs_range range = {fs_first_level(batch, system), 0};
  range.count = fs_first_level(batch, system + 1) - range.first;
  return range;
}

FS_INLINE fs_system fs_batch_system(const fs_batch *batch, int64_t index) {
  fs_range range = fs_levels_of(batch, index);
  fs_system system;
  system.length = range.count;
  system.single = batch->single;
  system.levels = batch->levels ? (const char *)batch->levels + range.first * (batch->single ? 4 : 8) : NULL;
  system.weights = batch->weights && !batch->shared_weights ? batch->weights + range.first : batch->weights;
  system.occupations = batch->occupations ? batch->occupations + range.first : NULL;
  system.weight = batch->weights ? 1.0 : batch->weight;
  return system;
}

FS_INLINE double fs_axis_scale(const fs_batch *batch, int input, int64_t system) {
  return input == FS_EXCESS ? fs_value_at(&batch->inputs[FS_EXCESS_SCALE], system) : 1.0;
}

FS_INLINE double fs_swept_value(const fs_batch *batch, int input, int64_t system, uint32_t point) {
  const fs_axis *axis = &batch->axes[input];
  if (!axis->values) return fs_value_at(&batch->inputs[input], system);
  return axis->values[point / axis->repeat % axis->count] * fs_axis_scale(batch, input, system);
}

/* The values that an input takes over all of a system's points. */
FS_INLINE fs_interval fs_swept_range(const fs_batch *batch, int input, int64_t system) {
  const fs_axis *axis = &batch->axes[input];
  double scale =
      axis->values ? fs_axis_scale(batch, input, system) : fs_value_at(&batch->inputs[input], system);
  double a = axis->values ? axis->range.least * scale : scale,
         b = axis->values ? axis->range.most * scale : scale;
  fs_interval range = {fs_min(a, b), fs_max(a, b)};
  return range;
}

/* Points whose kT has the same exponent and first bit of the mantissa share a window. */
FS_INLINE int fs_kT_class(double kT) {
  return (int)(fs_bits(kT) >> 51);
}

FS_INLINE fs_point fs_batch_point(const fs_batch *batch, int64_t system, uint32_t point) {
  fs_point at;
  at.electrons = fs_value_at(&batch->inputs[FS_ELECTRONS], system);
  at.excess = batch->method.mu_given ? 0.0 : fs_swept_value(batch, FS_EXCESS, system, point);
  at.kT = fs_swept_value(batch, FS_KT, system, point);
  at.mu = batch->method.mu_given ? fs_swept_value(batch, FS_MU, system, point) : FS_NAN;
  at.beta = 1 / fs_width(&at);
  return at;
}

#ifndef __CUDACC__
/* The same systems for their band edges: at kT = 0, with no excess or defects, and at one point each. */
static inline fs_batch fs_neutral_batch(const fs_batch *batch) {
  fs_batch neutral = *batch;
  neutral.first_item = batch->first_item / batch->points;
  neutral.items =
      batch->items ? fs_divide_up(batch->first_item + batch->items, batch->points) - neutral.first_item : 0;
  neutral.points = 1;
  memset(neutral.axes, 0, sizeof neutral.axes);
  neutral.defects = (fs_defects){0};
  neutral.inputs[FS_KT] = neutral.inputs[FS_EXCESS] = (fermisolve_values){0};
  neutral.method.mu_given = false;
  neutral.method.properties = true;
  return neutral;
}
#endif

#endif
