/* The reference's defects, from the caller's own table. Amounts are logarithms in long double, and each knows
 * how far rounding the inputs would move it.
 *
 * A *state* is a row of the table, or an empty site. A *group* is some states whose total is set: by the
 * number of their sites, by a fixed value or by an anneal. A *stage* is the anneal, or the temperature of the
 * results. */
#ifndef FS_REFERENCE_CRYSTAL_H
#define FS_REFERENCE_CRYSTAL_H

#include "reference/count.h"

#define NOTHING (-(fs_real)INFINITY)

enum { DILUTE = -1 };
enum { ELECTRONS, HOLES };

typedef struct {
  int group; /* the number of its first state, or DILUTE */
  int charge, defect, site;
  int base;               /* the charge of its group's fullest state, from which the others' count */
  bool fixed;             /* the user has set its defect's total, or its own amount */
  bool fixed_alone;       /* the latter */
  bool frozen;            /* a quench keeps it */
  fs_real energy, size;   /* of formation, and the magnitude of that sum's terms */
  fs_real factor;         /* the logarithm of its degeneracy, and if it is dilute of its sites too */
  fs_real cells, density; /* at a group's first state: its total is cells + volume * density */
  fs_real total, amount;  /* logarithms: the group's, and its own */
  fs_real mean;           /* the group's charge */
} state;

/* The chemical potentials of one point. */
typedef struct {
  fs_real given[FERMISOLVE_MAX_ELEMENTS];   /* a held element's limit */
  fs_real present[FERMISOLVE_MAX_ELEMENTS]; /* which the states' energies are for */

  const double *totals; /* or NULL if no element is held */
} potentials;

typedef struct {
  const fs_system *system;
  const fs_method *method;
  const fermisolve_defects *given;
  potentials *potentials;
  fs_results neutral;
  fs_real filled; /* a metal's level at the edge */
  fs_real electrons, vbm, volume, excess;
  int count;
} crystal;

typedef struct stage {
  state *states;
  const struct stage *anneal;
  fs_real kT;
  fs_real widening;                 /* of the gap, on each side */
  fs_real fermi_level, uncertainty; /* above the vbm, and how far rounding the inputs would move it */
  fs_real carriers[2], slopes[2];   /* the logarithms of electrons and holes, and their slopes in mu / kT */
} stage;

static inline fs_real log_sum(fs_real a, fs_real b) {
  if (a < b) return b + log1pl(expl(a - b));
  return b == NOTHING ? a : a + log1pl(expl(b - a));
}

/* states.c: reads the table into a first stage's states, and groups them. Returns false if fixed values use
 * up a site. */
bool fs_reference_set_states(const crystal *c, state *all);

/* states.c: groups the states as a quench keeps those of the anneal. */
void fs_reference_quench(const crystal *c, const state *annealed, state *all);

/* neutrality.c: finds the stage's Fermi level, and returns the status. */
int fs_reference_settle(const crystal *c, stage *s);

#endif
