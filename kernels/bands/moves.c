#include "bands/moves.h"

/* A metal's Seebeck coefficient passes through 0, where no fraction of it can be reached. */
#define LEAST_SEEBECK 1e-6

static double difference(const fs_table *results, const fs_table *other, int column, int64_t row) {
  return fabs(fs_table_column(results, column)[row] - fs_table_column(other, column)[row]);
}

/* Where mu is given, the count differs, and this is the shift of mu that would make up for that. */
static double move_of_mu(const fs_batch *system, const fs_table *results, const fs_table *other,
                         int64_t row) {
  if (!system->method.mu_given) return fs_finite_or(difference(results, other, FS_RESULT_MU, row), 0);
  const double count = fs_finite_or(difference(results, other, FS_RESULT_EXCESS, row),
                                    difference(results, other, FS_RESULT_ELECTRONS, row));
  return count > 0 ? count / fabs(fs_table_column(results, FS_RESULT_DN_DMU)[row]) : 0.0;
}

typedef struct {
  double size, move;
} tensor_move;

static tensor_move move_of_tensor(const fs_table *results, const fs_table *other, int tensor, int64_t row) {
  tensor_move largest = {.size = 0, .move = 0};
  for (int entry = 0; entry < 9; entry++) {
    const double own = fs_table_shaped(results, tensor)[entry * results->stride + row];
    const double others = fs_table_shaped(other, tensor)[entry * other->stride + row];
    largest.size = fmax(largest.size, fabs(own));
    largest.move = fmax(largest.move, fabs(own - others));
  }
  return largest;
}

static double fraction_of(tensor_move tensor) {
  return tensor.size > 0 ? tensor.move / tensor.size : 0.0;
}

fs_move fs_move_between(const fs_batch *system, const fs_table *results, const fs_table *other, int64_t row) {
  fs_move move = {.mu = move_of_mu(system, results, other, row)};
  if (!system->transport.is_asked) return move;
  const tensor_move seebeck = move_of_tensor(results, other, FS_SEEBECK, row);
  move.seebeck = seebeck.move;
  move.seebeck_fraction = seebeck.move / fmax(seebeck.size, LEAST_SEEBECK);
  move.sigma = fraction_of(move_of_tensor(results, other, FS_SIGMA_TAU, row));
  move.kappa = fraction_of(move_of_tensor(results, other, FS_KAPPA_TAU, row));
  return move;
}
