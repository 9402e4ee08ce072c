/* A caller's problem, checked and laid out as a batch. */
#ifndef FS_PROBLEM_H
#define FS_PROBLEM_H

#include "engine/engine.h"
#include "tetrahedra/mesh.h"

/* Its batch points into it, so it must not move. */
typedef struct {
  fermisolve_problem problem; /* with the defaults of fields that the caller does not know */
  fs_batch batch;
  fs_system_methods methods;
  fs_mesh *meshes; /* one for each method, or the one that all systems share */
  int64_t mesh_count;
  fs_defects defects;
} fs_prepared;

typedef enum {
  FS_ARRAYS_ON_HOST,
  FS_ARRAYS_ON_DEVICE,
  FS_ARRAYS_FROM_SOURCE /* the problem's other arrays are on the host */
} fs_arrays_place;

/* Checks everything that the problem says, and makes a batch of all its items with no outputs. It is to be
 * freed after an error too. */
int fs_prepare(const fermisolve_problem *given, fs_arrays_place place, fs_prepared *prepared);
void fs_prepared_free(fs_prepared *prepared);

/* Copies the fields that the caller knows, and gives the others their defaults. */
int fs_complete_problem(const fermisolve_problem *given, fermisolve_problem *problem);

/* One of a problem's result columns. */
typedef struct {
  bool is_shaped;
  int number; /* among the plain columns, or among the shaped ones */
  fermisolve_shape shape;
  int width; /* the product of the shape */
} fs_column;

int fs_find_column(const fermisolve_problem *problem, const char *name, fs_column *column);

/* Tells the batch that a column is wanted, which may make it compute more. */
void fs_ask_for_column(const fs_column *column, fs_batch *batch);

/* Refuses occupations where the batch has none. */
int fs_check_occupations(const fs_batch *batch);

/* columns.c: fills in the batch's channels, observables and transport. */
int fs_add_observables(const fermisolve_problem *problem, fs_arrays_place place, fs_batch *batch);

#endif
