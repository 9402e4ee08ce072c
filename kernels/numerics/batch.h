/* Systems laid out for a backend, and how one of them is picked out. */
#ifndef FS_BATCH_H
#define FS_BATCH_H

#include "defects/table.h"
#include "numerics/method.h"
#include "numerics/results.h"

/* The numbers that each system has. A sweep's axes replace the first FS_AXES of them. A *plain* batch, which
 * only solves levels, uses no more than the first FS_PLAIN_INPUTS. */
typedef enum {
  FS_KT,
  FS_EXCESS,
  FS_MU,
  FS_AXES,
  FS_ELECTRONS = FS_AXES,
  FS_GUESS,
  FS_EXCESS_SCALE,
  FS_PLAIN_INPUTS,
  FS_VOLUME = FS_PLAIN_INPUTS,
  FS_AREA,
  FS_VBM,        /* of the defects */
  FS_CORRECTION, /* the gap or the scissor */
  FS_KPOINT_WEIGHT,
  FS_OWN_EXCESS,
  FS_EDGE_TAIL,
  FS_METAL, /* these four are fermisolve_origin */
  FS_INPUTS
} fs_input_kind;

/* The electron count that stands for a system with no gap to correct. Every solver refuses it. */
#define FS_COUNT_WITHOUT_GAP (-0x1.23456789abcdep1000)

typedef struct {
  const double *values; /* or NULL */
  uint32_t count, repeat;
  int64_t run;       /* the mean number of points in a row whose values share an fs_kT_class */
  fs_interval range; /* of the finite values */
} fs_axis;

typedef struct {
  const double *values; /* [levels][width], laid out like the levels */
  int width;            /* 0 if there is no such channel */
} fs_channel;

typedef struct {
  int function; /* fermisolve_pointwise */
  int channel;  /* or -1 for the number 1 */
} fs_observable;

/* fermisolve_transport, as the step needs it. */
typedef struct {
  bool is_asked;
  bool has_slopes; /* in that channel. A band model's come later, with levels of their own */
  int channel;
  double length_in_angstroms, relaxation_time, lattice_conductivity;
} fs_transport;

/* An *item* is one system at one sweep point: item = system * points + point. */
typedef struct {
  fs_method method;

  const void *levels;
  const double *weights;  /* or NULL, and then each level has `weight` */
  const int64_t *offsets; /* or NULL; levels[0] is level offsets[0] */
  int64_t length;         /* of every system; with offsets, a bound on the longest */
  int64_t shortest;       /* a bound on the shortest */
  int64_t level_count;    /* of the items' systems together, or a bound on that */
  double weight;
  bool single, shared_weights;
  fs_channel channels[FERMISOLVE_MAX_CHANNELS];

  fermisolve_values inputs[FS_INPUTS];
  bool scales_plain_excess; /* FS_EXCESS_SCALE applies where there is no axis too */
  fs_axis axes[FS_AXES];
  fs_defects defects; /* with no rows if there are none */
  int corrected;      /* fermisolve_correction */
  int64_t points;
  int64_t first_item, items; /* the ones to solve */

  fs_outputs outputs;  /* [items] */
  double *occupations; /* laid out like levels, or NULL */
  fs_observable observables[FERMISOLVE_MAX_OBSERVABLES];
  fs_transport transport;
  bool is_solved; /* its outputs hold mu already, and only its transport is left to do */
  bool derives;   /* it has derived columns, or could get a warning other than that of a missed shell */
} fs_batch;

typedef struct {
  const void *levels;
  const double *weights; /* or NULL, and then each level has `weight` */
  double *occupations;
  double weight;
  int64_t length;
  bool single;
  uint32_t sample_stride; /* see sample.h; fs_take_outline sets it */
} fs_system;

/* What a system is solved at. */
typedef struct {
  double electrons, excess, kT, mu;
  double beta; /* 1 / fs_width */
} fs_point;

/* A width so narrow that it only keeps divisions finite. */
#define FS_LEAST_WIDTH 1e-300

/* kT, or at 0 that width. */
FS_INLINE double fs_width(const fs_point *point) {
  return fs_max(point->kT, FS_LEAST_WIDTH);
}

FS_INLINE double fs_input_at(const fs_batch *batch, fs_input_kind input, int64_t system) {
  return fs_value_at(&batch->inputs[input], system);
}

FS_INLINE double fs_level_at(const fs_system *system, int64_t index) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only a system of no levels may lack them
  return system->single ? ((const float *)system->levels)[index] : ((const double *)system->levels)[index];
}

FS_INLINE double fs_weight_at(const fs_system *system, int64_t index) {
  return system->weights ? system->weights[index] : system->weight;
}

FS_INLINE int64_t fs_level_size(const fs_batch *batch) {
  return batch->single ? 4 : 8;
}

FS_INLINE int64_t fs_first_level(const fs_batch *batch, int64_t system) {
  return batch->offsets ? batch->offsets[system] - batch->offsets[0] : system * batch->length;
}

FS_INLINE fs_range fs_levels_of(const fs_batch *batch, int64_t system) {
  const int64_t first = fs_first_level(batch, system);
  const fs_range range = {.first = first, .count = fs_first_level(batch, system + 1) - first};
  return range;
}

/* The systems that the batch's items belong to. */
FS_CONSTANT fs_range fs_systems_of(const fs_batch *batch) {
  const int64_t first = batch->first_item / batch->points;
  const int64_t last = (batch->first_item + batch->items - 1) / batch->points;
  const fs_range range = {.first = first, .count = batch->items ? last + 1 - first : 0};
  return range;
}

FS_INLINE fs_system fs_batch_system(const fs_batch *batch, int64_t index) {
  const fs_range range = fs_levels_of(batch, index);
  fs_system system;
  system.length = range.count;
  system.single = batch->single;
  system.levels = batch->levels ? (const char *)batch->levels + range.first * fs_level_size(batch) : NULL;
  system.weights = batch->weights && !batch->shared_weights ? batch->weights + range.first : batch->weights;
  system.occupations = batch->occupations ? batch->occupations + range.first : NULL;
  system.weight = batch->weights ? 1.0 : batch->weight;
  system.sample_stride = 0;
  return system;
}

/* The factor on a swept input's values. */
FS_INLINE double fs_input_scale(const fs_batch *batch, fs_input_kind input, int64_t system) {
  const bool scaled = input == FS_EXCESS && (batch->axes[FS_EXCESS].values || batch->scales_plain_excess);
  return scaled ? fs_input_at(batch, FS_EXCESS_SCALE, system) : 1.0;
}

FS_INLINE double fs_swept_value(const fs_batch *batch, fs_input_kind input, int64_t system, uint32_t point) {
  const fs_axis *axis = &batch->axes[input];
  const double value =
      axis->values ? axis->values[point / axis->repeat % axis->count] : fs_input_at(batch, input, system);
  return value * fs_input_scale(batch, input, system);
}

/* The values that an input takes over all of a system's points. */
FS_INLINE fs_interval fs_swept_range(const fs_batch *batch, fs_input_kind input, int64_t system) {
  const fs_axis *axis = &batch->axes[input];
  const double scale = fs_input_scale(batch, input, system);
  const double one_end = (axis->values ? axis->range.least : fs_input_at(batch, input, system)) * scale;
  const double other_end = axis->values ? axis->range.most * scale : one_end;
  return fs_between(fs_min(one_end, other_end), fs_max(one_end, other_end));
}

/* Points whose kT has the same exponent and first bit of the mantissa are of one *class*. They share a
 * window. */
enum { FS_KT_CLASS_SHIFT = 51, FS_NO_KT_CLASS = INT32_MIN };

FS_INLINE int fs_kT_class(double kT) {
  return (int)(fs_bits(kT) >> FS_KT_CLASS_SHIFT);
}

/* The kT that a system's points of one class span. */
FS_INLINE fs_interval fs_class_range(const fs_batch *batch, int64_t system, int kT_class) {
  const fs_interval swept = fs_swept_range(batch, FS_KT, system);
  const double start = fs_from_bits((uint64_t)kT_class << FS_KT_CLASS_SHIFT);
  const double end = fs_from_bits((uint64_t)(kT_class + 1) << FS_KT_CLASS_SHIFT);
  return fs_between(fs_max(start, swept.least), fs_min(end, swept.most));
}

/* The points of a system that are among the batch's items. */
FS_CONSTANT fs_range fs_points_of(const fs_batch *batch, int64_t system) {
  const int64_t before = batch->first_item - system * batch->points;
  const int64_t first = before > 0 ? before : 0;
  const int64_t end = before + batch->items < batch->points ? before + batch->items : batch->points;
  const fs_range points = {.first = first, .count = end - first};
  return points;
}

/* An item's place in the batch's outputs. */
FS_INLINE int64_t fs_row_of(const fs_batch *batch, int64_t system, int64_t point) {
  return system * batch->points + point - batch->first_item;
}

FS_INLINE fs_point fs_batch_point(const fs_batch *batch, int64_t system, uint32_t point) {
  fs_point at;
  at.electrons = fs_input_at(batch, FS_ELECTRONS, system);
  at.excess = batch->method.mu_given ? 0.0 : fs_swept_value(batch, FS_EXCESS, system, point);
  at.kT = fs_swept_value(batch, FS_KT, system, point);
  at.mu = batch->method.mu_given ? fs_swept_value(batch, FS_MU, system, point) : FS_NAN;
  at.beta = 1 / fs_width(&at);
  return at;
}

#ifndef __CUDACC__
/* Makes the batch one of these items alone, and renumbers it so that their first system is number 0. Its
 * arrays and outputs move along, and any offsets must be in host memory. */
void fs_narrow_batch(fs_batch *batch, fs_range items);

/* The same systems for their band edges: at kT = 0, with no excess, defects or correction, at one point each,
 * and with no outputs yet. */
fs_batch fs_neutral_batch(const fs_batch *batch);
#endif

#endif
