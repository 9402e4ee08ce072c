/* The two tables that defects come in: their charge states, and points of chemical potential. */
#ifndef FS_DEFECT_TABLE_H
#define FS_DEFECT_TABLE_H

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

/* A column is an element if it holds numbers, or if its title is among `potentials`, the
 * elements that the user gave a potential. The others are noted in the config as ignored. The table starts
 * zeroed, and is to be freed after an error too. */
int fs_defect_table_read(fs_defect_table *table, const char *path, const fs_strings *potentials,
                         fs_config *config);
void fs_defect_table_free(fs_defect_table *table);

/* Appends the elements that a file of potentials has columns for. */
int fs_potentials_titles(const char *path, fs_strings *titles);

/* A list for each of these elements, from a file with a column for each. */
int fs_potentials_read(const fs_strings *elements, const char *path, fs_list *lists, fs_warnings *notes);

/* Takes 2+ and a typeset minus too. */
int fs_parse_charge(const char *text, int64_t *charge);

/* Appends an element that no defect adds or removes. */
int fs_defect_table_add_element(fs_defect_table *table, const char *name);

/* Its number whatever the letter case, or -1. */
int64_t fs_find_element(const fs_strings *elements, const char *name);

#endif
