/* Systems laid out for a backend, and how one of them is picked out. */
#ifndef FS_BATCH_H
#define FS_BATCH_H

#include "numerics/method.h"
#include "numerics/portable.h"

enum { FS_ELECTRONS, FS_EXCESS, FS_KT, FS_GUESS, FS_VOLUME, FS_COLUMNS };

/* An axis with NULL values has length 1 and leaves the system's own value. */
typedef struct {
  const double *kT, *excess;
  int64_t temperatures, excesses;
  bool per_volume; /* excess is in electrons per cm^3, and volumes are in cubic angstroms */
} fs_sweep;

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
  fermisolve_values columns[FS_COLUMNS];
  fs_sweep sweep;
  int64_t first_item, items;  /* the ones to solve */
  fermisolve_result *results; /* [items] */
  double *occupations;        /* laid out like levels, or NULL */
} fs_batch;

typedef struct {
  const void *levels;
  const double *weights;
  double *occupations;
  int64_t length;
  bool single;
  double weight, electrons, excess, kT, guess;
} fs_system;

FS_INLINE double fs_value_at(const fermisolve_values *values, int64_t system) {
  return values->data ? values->data[system * values->stride] : values->value;
}

FS_INLINE double fs_level_at(const fs_system *system, int64_t index) {
  return system->single ? ((const float *)system->levels)[index] : ((const double *)system->levels)[index];
}

FS_INLINE fs_system fs_batch_system(const fs_batch *batch, int64_t item) {
  const fs_sweep *sweep = &batch->sweep;
  int64_t points = sweep->temperatures * sweep->excesses;
  int64_t index = points == 1 ? item : item / points, point = item - index * points;
  int64_t start = batch->offsets ? batch->offsets[index] - batch->offsets[0] : index * batch->length;
  fs_system system;
  system.length = batch->offsets ? batch->offsets[index + 1] - batch->offsets[index] : batch->length;
  system.single = batch->single;
  system.levels = batch->levels ? (const char *)batch->levels + start * (batch->single ? 4 : 8) : NULL;
  system.weights = batch->weights && !batch->shared_weights ? batch->weights + start : batch->weights;
  system.occupations = batch->occupations ? batch->occupations + start : NULL;
  system.weight = batch->weights ? 1.0 : batch->weight;
  system.electrons = fs_value_at(&batch->columns[FS_ELECTRONS], index);
  system.guess = fs_value_at(&batch->columns[FS_GUESS], index);
  system.kT = sweep->kT ? sweep->kT[point / sweep->excesses] : fs_value_at(&batch->columns[FS_KT], index);
  system.excess =
      sweep->excess ? sweep->excess[point % sweep->excesses] : fs_value_at(&batch->columns[FS_EXCESS], index);
  if (sweep->per_volume) system.excess *= fs_value_at(&batch->columns[FS_VOLUME], index) * 1e-24;
  return system;
}

/* A result with a status and no numbers yet. */
FS_INLINE fermisolve_result fs_blank_result(int status) {
  fermisolve_result result = {FS_NAN, FS_NAN, FS_NAN, FS_NAN, FS_NAN, status,      FS_NAN,
                              FS_NAN, FS_NAN, FS_NAN, FS_NAN, FS_NAN, {0, 0, 0, 0}};
  return result;
}

#endif
