/* Extra runs: true levels at further k-points of an imported run, for its fit. */
#ifndef FS_IMPORT_EXTRAS_H
#define FS_IMPORT_EXTRAS_H

#include "io/import/systems.h"

/* Adds the runs at those paths to the records of a file's systems, which must be those of one run. Refuses a
 * run of another structure or energy zero. */
int fs_add_extra_runs(const fs_strings *paths, const fs_import_options *options, fs_imported_file *file);

#endif
