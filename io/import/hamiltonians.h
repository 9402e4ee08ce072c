/* Hamiltonians as systems. */
#ifndef FS_HAMILTONIANS_H
#define FS_HAMILTONIANS_H

#include "io/import/systems.h"

/* Checks a Hamiltonian that was read, and gives it its count, its smearing and its levels at k = 0. The
 * caller frees its `levels` and `weights`, after an error too. */
int fs_complete_hamiltonian(const fs_import_options *options, fs_native *run);

/* For the two files of an import. If they are the two spins of one crystal, as `asked` or their own inputs
 * say, this adds the second to the first and sets *joined. */
int fs_join_spins(fs_imported_file *first, const fs_imported_file *second, bool asked, bool *joined);

#endif
