/* A band model's series, arranged to be summed one axis at a time.
 *
 * On a plane of the mesh, the sum over R1 leaves one number for each pair (R2, R3). On a line in it, the sum
 * over R2 leaves one for each R3. A point then costs only as many terms as the series is wide. Vectors with
 * R3 < 0 are left out, and their partners count twice.
 *
 * A *row* is one band of one spin. Partial sums are stored as [group][real, imaginary][row]. */
#ifndef FS_BANDS_SERIES_H
#define FS_BANDS_SERIES_H

#include "bands/mesh.h"

typedef struct {
  int32_t source;   /* a star, or a group of the axis before */
  int32_t multiple; /* the vector's coordinate along this axis */
} fs_term;

/* The terms that one axis sums, in *groups* that each give one partial sum. */
typedef struct {
  int64_t groups, term_count;
  int32_t *first_term; /* [groups + 1] */
  fs_term *terms;
} fs_axis_terms;

/* Rows are padded to a multiple of this, so that a CPU takes them a vector at a time. */
enum { FS_ROW_MULTIPLE = 8 };

typedef struct {
  const fermisolve_bands *model;
  fs_axis_terms axes[3];
  int rows;                      /* with the padding */
  double *coefficients, *doubts; /* [star][real, imaginary][row]; the second may be NULL */
} fs_series;

/* What a backend is to make of a series, in its own memory. Both arrays are [spins][points][bands]. */
typedef struct {
  const fs_series *series;
  const fs_dense_mesh *mesh;
  double *levels, *weights;
  bool adds_doubts; /* to the levels that are there, in place of setting the levels and weights */
  bool sorts;       /* each point's bands, as the tetrahedron methods need */
} fs_levels_order;

/* One axis of a series and of a mesh, in the memory of whoever sums it. */
typedef struct {
  const int32_t *first_term;
  const fs_term *terms;
  const double *phases;
  int groups, divisions, rows;
} fs_axis_sum;

/* Where a point's levels go. */
typedef struct {
  double *levels, *weights;
  int64_t points;
  int spins, bands;
  double degeneracy;
  bool adds_doubts;
} fs_levels_target;

#ifndef __CUDACC__
/* These two point into host memory, but for the levels and weights. */
static inline fs_axis_sum fs_axis_sum_of(const fs_levels_order *order, int axis) {
  const fs_axis_terms *terms = &order->series->axes[axis];
  const fs_axis_sum sum = {.first_term = terms->first_term,
                           .terms = terms->terms,
                           .phases = order->mesh->phases[axis],
                           .groups = (int)terms->groups,
                           .divisions = (int)order->mesh->divisions[axis],
                           .rows = order->series->rows};
  return sum;
}

static inline fs_levels_target fs_target_of(const fs_levels_order *order) {
  const fermisolve_bands *model = order->series->model;
  const fs_levels_target target = {.levels = order->levels,
                                   .weights = order->weights,
                                   .points = order->mesh->counts[FS_POINTS],
                                   .spins = (int)model->spins,
                                   .bands = (int)model->bands,
                                   .degeneracy = model->degeneracy,
                                   .adds_doubts = order->adds_doubts};
  return target;
}

/* Refuses a model that is not whole. */
int fs_check_model(const fermisolve_bands *model);

/* The series keeps pointing at the model. It is to be freed after an error too. */
int fs_arrange_series(const fermisolve_bands *model, fs_series *series);
void fs_series_free(fs_series *series);
#endif

#endif
