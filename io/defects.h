/* A run's defects, from its table and its config. */
#ifndef FS_INPUT_DEFECTS_H
#define FS_INPUT_DEFECTS_H

#include "io/growth/conditions.h"

typedef struct {
  fs_defect_table table;
  fs_conditions conditions;
  int64_t anneals, points; /* the lengths of the results' last two axes */

  /* What the library takes, in the levels' unit. */
  fermisolve_defects problem;
  fermisolve_growth growth;
  fermisolve_axis converted_potentials[FERMISOLVE_MAX_ELEMENTS];
  double fixed_totals[FERMISOLVE_MAX_DEFECT_ROWS], fixed_states[FERMISOLVE_MAX_DEFECT_ROWS];
  int64_t mobile[FERMISOLVE_MAX_DEFECT_ROWS];
  double *converted[FERMISOLVE_MAX_ELEMENTS + 5];
  int converted_count;
  unsigned long checksum; /* of all that bears on the results */
} fs_input_defects;

/* Leaves *defects NULL if the config has none. It is to be freed after an error too. */
int fs_defects_open(fs_config *config, fs_input_defects **defects);
void fs_defects_close(fs_input_defects *defects);

/* Has the library check the table. An error says where the row or the fixed value at fault was given. */
int fs_defects_check(const fs_config *config, const fs_input_defects *defects);

#endif
