/* What Wannier90's input file, NAME.win, says of a Hamiltonian. */
#ifndef FS_WANNIER_WIN_H
#define FS_WANNIER_WIN_H

#include "io/import/source.h"

/* It starts zeroed. */
typedef struct {
  bool has_lattice, spinors;
  double lattice[9]; /* in angstroms */
  int64_t functions; /* or 0 */
  int spin;          /* as in fs_native */
  bool has_mesh;
  int uses_shifts; /* use_ws_distance: 1 for true, -1 for false, or 0 if it is not set */
} fs_wannier_input;

int fs_read_wannier_input(fs_source *source, fs_wannier_input *input);

#endif
