/* The reference solver: sorted levels, long double and the C library's functions. It shares no numerics with
 * the other backends, so that it can check them. */
#ifndef FS_REFERENCE_H
#define FS_REFERENCE_H

#include "numerics/batch.h"

/* How far a right answer may lie from the reference's: the promised accuracy, plus what rounding the inputs
 * would move it. */
typedef fs_results fs_allowance;

/* One that promises nothing yet. */
static inline fs_allowance fs_blank_allowance(void) {
  fs_allowance allowance;
  for (int c = 0; c < FS_RESULTS; c++) allowance.of[c] = FS_NAN;
  return allowance;
}

/* `allowance` may be NULL. It is NaN for a column that promises nothing. Fails only for lack of memory. */
int fs_reference_solve(const fs_system *system, const fs_point *point, const fs_method *method,
                       fs_results *results, fs_allowance *allowance);

/* Solves one of a batch's items, with or without defects, into that row of its outputs. Any allowances go to
 * the same row of `allowed`. */
int fs_reference_item(const fs_batch *batch, int64_t row, const fs_outputs *allowed);

/* The same for the observables of an item that is solved. The outputs must hold the columns of
 * fs_solved_item. */
void fs_reference_observe(const fs_batch *batch, int64_t row, const fs_outputs *allowed);

/* The same for its transport. The outputs must hold mu, vbm, cbm, n and p. */
void fs_reference_transport(const fs_batch *batch, int64_t row);

/* A check in one pass, for a system that would take too long to solve: its sums at the mu that it was given.
 * It starts with its first three members. */
typedef struct {
  const fs_method *method;
  fs_point point;
  fs_results claimed;
  bool bad;
  double lightest;
  long double below, below_lost; /* the weight under mu, and what rounding has lost of it */
  long double tails, slope;      /* the rest of the count, and its derivative in mu / kT */
  long double noise;             /* how far rounding and mu's allowance could move the count */
  long double energy, entropy, energy_slack, entropy_slack;
} fs_spot;

void fs_spot_add(fs_spot *spot, const fs_system *part);

/* What the results should be, as far as the sums tell, and their allowances. */
void fs_spot_results(const fs_spot *spot, fs_results *right, fs_allowance *allowed);

/* The same for a large mesh: the least and the most electrons that it can hold at a finite mu. They are close
 * at kT = 0, unless so many tetrahedra are cut that only whole bands are counted. */
int fs_reference_bracket(const fs_system *system, const fs_point *point, const fs_method *method, double mu,
                         fs_interval *counts);

/* The status of a system on a mesh, as far as it is known before any search. */
int fs_reference_mesh_status(const fs_system *system, const fs_point *point, const fs_method *method);

/* What fs_reference_item and fs_reference_solve hand on to. */
int fs_reference_defects(const fs_batch *batch, int64_t row, const fs_outputs *allowed);
void fs_reference_tetrahedra(const fs_system *system, const fs_point *point, const fs_method *method,
                             fs_results *results, fs_allowance *allowance);

#endif
