/* The part of a table of defects that comes from a fermisolve_growth. */
#ifndef FS_DEFECTS_GROWTH_H
#define FS_DEFECTS_GROWTH_H

#include "defects/table.h"

/* The defects are checked already. */
int fs_check_growth(const fermisolve_growth *growth, const fermisolve_defects *defects);

/* The two steps of putting table->growth into the table's block. */
void fs_make_room_for_growth(fs_defects *table);
void fs_lay_growth(const fs_defects *table, double *block);

#endif
