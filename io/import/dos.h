/* From a density of states to weights and an electron count. */
#ifndef FS_DOS_H
#define FS_DOS_H

#include "io/import/native.h"

/* Multiplies run->weights by the bins' widths, and sets run->electrons to the weight below the Fermi level
 * and run->edge_tail. The user's Fermi level and count replace the file's. `name` is the system's, for
 * warnings. */
int fs_fill_dos(const fs_reading *reading, const char *name, fs_native *run);

#endif
