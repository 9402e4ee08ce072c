/* What the heading of a table of densities of states says about each column. */
#ifndef FS_DOS_HEADING_H
#define FS_DOS_HEADING_H

#include "io/sheet.h"

typedef enum {
  FS_TITLE_PLAIN, /* no title, or one that says none of the following */
  FS_TITLE_ENERGY,
  FS_TITLE_INDEX,
  FS_TITLE_TOTAL,
  FS_TITLE_SPIN_UP,
  FS_TITLE_SPIN_DOWN,
  FS_TITLE_INTEGRATED,
  FS_TITLE_PROJECTED
} fs_title_kind;

fs_title_kind fs_dos_title_kind(const char *title);

/* The first energy unit among a text's words. `name` is NULL if there is none. */
typedef struct {
  const char *name;
  double in_ev;
} fs_stated_unit;

fs_stated_unit fs_unit_in_title(const char *title);

/* Whether the title ends in brackets that hold something else than a known unit, such as "E (a.u.)". */
bool fs_title_has_unknown_unit(const char *title);

/* Fills an empty list with one title for each column. Where blanks separate the cells, the words of a title
 * such as "E (eV)" or "spin up" are joined again. */
int fs_dos_titles(const fs_row_of_cells *heading, char separator, fs_strings *titles);

#endif
