/* Choosing the k-points whose true levels would most improve a run's fit. */
#ifndef FS_REFINE_H
#define FS_REFINE_H

#include "io/input.h"

typedef struct {
  fs_list kpoints;     /* [count][3] */
  int64_t irreducible; /* how many the whole finer mesh has */
  fs_program program;  /* whose run it is */
} fs_refinement;

/* Lists the irreducible points of the mesh that hold `share` of the fitted carriers at each of the input's
 * points, less those whose levels are known. The input interpolates, and its numbers are loaded. The list
 * starts zeroed, and is to be freed after an error too. */
int fs_choose_kpoints(const fs_input *input, const int64_t mesh[3], double share, fs_refinement *chosen);

#endif
