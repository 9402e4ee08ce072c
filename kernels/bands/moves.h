/* How far results move from one table to another, which is the measure of their errors. */
#ifndef FS_BANDS_MOVES_H
#define FS_BANDS_MOVES_H

#include "numerics/batch.h"

/* A tensor's move is that of the element that moves most. All are 0 for a result that is not finite. */
typedef struct {
  double mu;
  double seebeck; /* in V/K */
  double
      seebeck_fraction; /* that as a fraction of the tensor's largest element, or of 1 microvolt per kelvin */
  double sigma, kappa;  /* as such fractions */
} fs_move;

/* The tables have the columns of fs_columns_to_converge. */
fs_move fs_move_between(const fs_batch *system, const fs_table *results, const fs_table *other, int64_t row);

#endif
