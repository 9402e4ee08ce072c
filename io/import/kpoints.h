/* Telling a band path from a sample of the Brillouin zone. */
#ifndef FS_KPOINTS_H
#define FS_KPOINTS_H

#include "io/import/native.h"

/* What shows that the k-points of positive weight are a path, or NULL if nothing does. */
const char *fs_find_path_sign(const fs_native *run);

/* The weight that a level has at one k-point of the whole mesh, before symmetry joins the points. If the file
 * does not state its mesh, the lightest k-point is taken to stand for one. */
double fs_kpoint_weight(const fs_native *run);

#endif
