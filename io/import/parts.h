/* The one or two systems that a run holds. */
#ifndef FS_PARTS_H
#define FS_PARTS_H

#include "io/import/native.h"

/* Which system a level belongs to, or -1 for padding. */
int fs_part_of(const fs_native *run, int64_t level);

double fs_electrons_of(const fs_native *run, int part);
double fs_width_of(const fs_native *run, int part);

/* A new array with the weight of each level of a part, and 0 for the others. NULL if memory is short. */
double *fs_weights_of(const fs_native *run, int part);

#endif
