/* VASP's vaspout.h5. It lists only the tags that the user set, so the others take VASP's defaults. */
#include "io/import/arrays.h"
#include <math.h>

#define EIGEN "/results/electron_eigenvalues/"
#define INCAR "/input/incar/"

int fs_read_vaspout(hid_t file, fs_native *run) {
  double ismear = 1, spin_orbit = 0, noncollinear = 0, moment = -1, scale = 1;
  run->width = 0.2;
  if (!fs_hdf5_has(file, EIGEN "eigenvalues"))
    return fs_refuse("it holds no eigenvalues; the run may not have finished");
  FS_TRY(fs_read_bands(file, EIGEN "eigenvalues", EIGEN "kpoints_symmetry_weight", 1, run));
  FS_TRY(fs_read_scalar(file, EIGEN "nelectrons", true, &run->electrons));
  FS_TRY(fs_read_scalar(file, INCAR "ISMEAR", false, &ismear));
  FS_TRY(fs_read_scalar(file, INCAR "SIGMA", false, &run->width));
  FS_TRY(fs_read_scalar(file, INCAR "LSORBIT", false, &spin_orbit));
  FS_TRY(fs_read_scalar(file, INCAR "LNONCOLLINEAR", false, &noncollinear));
  FS_TRY(fs_read_scalar(file, INCAR "NUPDOWN", false, &moment));
  FS_TRY(fs_read_scalar(file, "/results/positions/scale", false, &scale));
  FS_TRY(fs_read_cell(file, "/results/positions/lattice_vectors", scale, run));
  if (scale < 0) run->volume = -scale; /* as in a POSCAR */
  run->spinors = spin_orbit != 0 || noncollinear != 0 ? 2 : 1;
  fs_set_vasp_smearing(run, ismear);
  if (run->spins != 2 || moment < 0)
    return fs_read_scalar(file, "/results/electron_dos/efermi", false, &run->fermi[0]);
  run->split = FS_FIXED_MOMENT;
  run->moment = moment;
  return 0;
}
