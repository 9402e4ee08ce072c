/* One system's band model on one mesh: its levels, made where the backend solves them. */
#ifndef FS_BANDS_DENSE_H
#define FS_BANDS_DENSE_H

#include "engine/engine.h"
#include "engine/steps.h"
#include "tetrahedra/mesh.h"

/* Where one thread works. */
typedef struct {
  int backend;
  fs_processor processor;
} fs_workplace;

/* It starts zeroed, and must not move. */
typedef struct {
  fs_dense_mesh mesh;
  fs_mesh tetrahedra; /* if the method is one of those */
  fs_levels_order order;
  fs_batch batch; /* of the system's items, without outputs */
} fs_dense_spectrum;

/* `system` is a batch of one system's items, whose levels are yet to be made. Frees what the spectrum held.
 */
int fs_make_dense(const fs_workplace *place, const fs_batch *system, const fs_series *series,
                  const int64_t divisions[3], fs_dense_spectrum *dense);

/* Raises each level by its doubt. The model must have those. */
int fs_add_doubts(const fs_workplace *place, fs_dense_spectrum *dense);

/* Fills a table in host memory, which has a row for each item. */
int fs_solve_dense(const fs_workplace *place, const fs_dense_spectrum *dense, const fs_table *results);

/* Checks the levels and one row of the results against the reference. */
int fs_check_dense(const fs_workplace *place, const fs_dense_spectrum *dense, const fs_table *results,
                   int64_t row, bool briefly, fermisolve_validation *validation);

void fs_dense_free(const fs_workplace *place, fs_dense_spectrum *dense);

#endif
