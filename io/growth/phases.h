/* The phases that compete with a host, and the bounds that they set on the chemical potentials. Elements are
 * numbered as in the table of defects, and energies are in eV. */
#ifndef FS_PHASES_H
#define FS_PHASES_H

#include "io/defect_table.h"
#include "io/growth/formula.h"

enum { FS_MOST_HOST_ELEMENTS = 6, FS_MOST_PHASES = 10000 };

typedef struct {
  char name[64];
  double energy; /* of formation, per formula unit */
  double atoms[FERMISOLVE_MAX_ELEMENTS];
  double size;       /* the sum of the atoms */
  uint64_t elements; /* bit e is set if it has element e */
} fs_phase;

/* They include each element by itself, with an energy of 0. */
typedef struct {
  fs_phase *items;
  int64_t count;
  const fs_phase *host;
  int elements;
  uint64_t named_elements; /* those that some row of the table has */
  int host_element_count;
  int host_elements[FS_MOST_HOST_ELEMENTS]; /* in the order of its formula */
} fs_phases;

/* Reads potentials.phases, and gives the table of defects those of the host's elements that it lacks. Phases
 * with any other element are left out. The caller frees phases->items, after an error too. */
int fs_phases_read(fs_phases *phases, fs_config *config, fs_defect_table *defects);

static inline uint64_t fs_element_bit(int64_t element) {
  return (uint64_t)1 << element;
}

/* How far the potentials are from making the phase form, per atom. It forms where this is negative. */
double fs_margin_of(const fs_phase *phase, const double *potentials);

/* Whether the host is in equilibrium with the potentials, and no other phase forms, to 1 meV per atom. */
bool fs_is_stable(const fs_phases *phases, const double *potentials);

/* Gives an element the highest potential that is allowed by the phases of it and the `known` elements.
 * Returns the phase that sets it. */
const fs_phase *fs_raise_to_solubility(const fs_phases *phases, int element, uint64_t known,
                                       double *potentials);

#endif
