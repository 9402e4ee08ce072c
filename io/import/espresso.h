/* What Quantum ESPRESSO's XML and its text output share. */
#ifndef FS_ESPRESSO_H
#define FS_ESPRESSO_H

#include "io/import/native.h"

/* From any of its names for a smearing. */
void fs_set_espresso_smearing(fs_native *run, const char *name);

/* Turns run->kpoints from Cartesian ones in units of 2 pi / alat into the reciprocal basis. */
void fs_reduce_kpoints(fs_native *run, double alat);

#endif
