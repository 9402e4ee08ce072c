/* Weights broadcast against levels by NumPy's rules. */
#ifndef FS_BROADCAST_H
#define FS_BROADCAST_H

#include "io/dataset.h"

typedef struct {
  const fs_dataset *weights, *levels;
  int64_t stride[H5S_MAX_RANK]; /* in the weights, for a step along each axis of the levels */
} fs_broadcast;

int fs_broadcast_plan(fs_broadcast *broadcast, const fs_dataset *weights, const fs_dataset *levels);

/* The weights of a range of levels. Many threads may call it at once. */
int fs_broadcast_read(const fs_broadcast *broadcast, fs_range range, double *values);

#endif
