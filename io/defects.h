/* A run's defects, from its table and its config. */
#ifndef FS_INPUT_DEFECTS_H
#define FS_INPUT_DEFECTS_H

#include "io/config.h"

/* Energies are in eV as the user gave them. */
typedef struct {
  int64_t rows;
  fs_strings names, site_labels, elements;
  int64_t defect[FERMISOLVE_MAX_DEFECT_ROWS], site[FERMISOLVE_MAX_DEFECT_ROWS],
      charge[FERMISOLVE_MAX_DEFECT_ROWS];
  double energy[FERMISOLVE_MAX_DEFECT_ROWS], sites[FERMISOLVE_MAX_DEFECT_ROWS],
      degeneracy[FERMISOLVE_MAX_DEFECT_ROWS];
  long line[FERMISOLVE_MAX_DEFECT_ROWS], heading_line;
  fs_list atoms;
} fs_defect_table;

/* defect_table.c. A column is an element if it holds numbers, or if its title is among `potentials`, the
 * elements that the user gave a potential. The others are noted in the config as ignored. The table starts
 * zeroed, and is to be freed after an error too. */
int fs_defect_table_read(fs_defect_table *table, const char *path, const fs_strings *potentials,
                         fs_config *config);
void fs_defect_table_free(fs_defect_table *table);

/* Appends the elements that a file of potentials has columns for. */
int fs_potentials_titles(const char *path, fs_strings *titles);

/* A list for each of the table's elements, from a file with a column for each. */
int fs_potentials_read(const fs_defect_table *table, const char *path, fs_list *lists, fs_warnings *notes);

/* Takes 2+ and a typeset minus too. */
int fs_parse_charge(const char *text, int64_t *charge);

typedef struct {
  fs_defect_table table;
  fs_list from_file[FERMISOLVE_MAX_ELEMENTS];
  fermisolve_axis potentials[FERMISOLVE_MAX_ELEMENTS]; /* in eV, over the last axis of the results */
  int64_t anneals, points;                             /* the lengths of the last two axes */

  /* What the library takes, in the levels' unit. */
  fermisolve_defects problem;
  fermisolve_axis converted_potentials[FERMISOLVE_MAX_ELEMENTS];
  double fixed_totals[FERMISOLVE_MAX_DEFECT_ROWS], fixed_states[FERMISOLVE_MAX_DEFECT_ROWS];
  int64_t mobile[FERMISOLVE_MAX_DEFECT_ROWS];
  double *converted[FERMISOLVE_MAX_ELEMENTS + 3];
  int converted_count;
  unsigned long checksum; /* of all that bears on the results */
} fs_input_defects;

/* Leaves *defects NULL if the config has none. It is to be freed after an error too. */
int fs_defects_open(fs_config *config, fs_input_defects **defects);
void fs_defects_close(fs_input_defects *defects);

/* Fills values[points.count][elements] with the potentials at those points, in eV. */
void fs_list_potentials(const fs_input_defects *defects, fs_range points, double *values);

/* Has the library check the table. An error says where the row or the fixed value at fault was given. */
int fs_defects_check(const fs_config *config, const fs_input_defects *defects);

#endif
