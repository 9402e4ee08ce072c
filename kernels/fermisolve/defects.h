/* Charged point defects. Include fermisolve.h. */
#ifndef FERMISOLVE_DEFECTS_H
#define FERMISOLVE_DEFECTS_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FERMISOLVE_MAX_DEFECT_ROWS 4096
#define FERMISOLVE_MAX_ELEMENTS 32
#define FERMISOLVE_MAX_HELD_ELEMENTS 3

/* Point defects, one row for each charge state, which make the count n - p = excess + sum of charge *
 * concentration. They need Fermi-Dirac or a tetrahedron method, and kT > 0. Energies are in the levels' unit,
 * and densities are numbers per cell over `volume`. Start from zeros. Its arrays are in host memory, but for
 * those of `volume` and `vbm`, which lie with the levels. */
typedef struct {
  int64_t rows, defects, elements;
  const int64_t *defect;    /* [rows]: whose state each is, from 0 */
  const int64_t *site;      /* [rows]: defects with one number, from 0 to rows - 1, compete; or NULL */
  const int64_t *charge;    /* [rows], from -16 to 16 */
  const double *energy;     /* [rows]: of formation, with mu at vbm and every potential 0 */
  const double *sites;      /* [rows]: per cell */
  const double *degeneracy; /* [rows], or NULL for 1 */
  const double *atoms;      /* [rows][elements] added */
  const fermisolve_axis *potentials; /* [elements] */
  fermisolve_values volume, vbm;
  int64_t vbm_given; /* 0: vbm is the highest filled level */
  int64_t dilute;    /* 0: defects exclude each other from a site */
  /* Nonzero: the problem's excess and its axis are densities too, and excess_scale is not used. */
  int64_t excess_is_density;

  /* Densities, with NaN for what is free; or NULL. A state's holds all rows of its defect and charge
   * together. */
  const double *fixed_totals; /* [defects] */
  const double *fixed_states; /* [rows] */

  /* With an anneal, each defect keeps the total that it has there, or with freeze_states each row its own. */
  fermisolve_axis anneal_kT_axis, anneal_gap_change_axis;
  int64_t freeze_states;
  const int64_t *mobile; /* [defects]: nonzero for those that do not freeze; or NULL */
} fermisolve_defects;

/* What sets the defects' potentials besides their own axes. Start from zeros. Its arrays are in host memory.
 *
 * A *held* element has a given total, the sum of atoms * density over the rows, at the first stage. Its
 * potential is solved for. What the axes and the lines give it is then its limit, above which it gets a
 * warning.
 *
 * A *line* is a run of evenly spaced points, whose potentials add to those of the axes. Lines describe a
 * dense grid in little memory. The sweep's points go through all of them in order, again and again. */
typedef struct {
  const double *totals; /* [elements]: densities, with NaN for an element that is not held; or NULL */
  int64_t lines;
  const int64_t *first_points; /* [lines + 1], rising from 0 */
  const double *starts, *ends; /* [lines][elements]: the potentials at each line's first and last point */
} fermisolve_growth;

/* Checks a table as a solve would. After an error, *row is the row at fault or -1, and *fixed is nonzero if
 * the fault is in the fixed value of that row or of its defect. */
FERMISOLVE_API int fermisolve_check_defects(const fermisolve_defects *defects, int64_t *row, int *fixed);

#ifdef __cplusplus
}
#endif
#endif
