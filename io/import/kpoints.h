/* Telling a band path from a sample of the Brillouin zone. */
#ifndef FS_KPOINTS_H
#define FS_KPOINTS_H

#include "io/import/native.h"

/* What shows that the k-points of positive weight are a path, or NULL if nothing does. */
const char *fs_find_path_sign(const fs_native *run);

#endif
