/* A sheet whose columns are found by their titles: one of defects, of potentials or of phases. */
#ifndef FS_TITLED_TABLE_H
#define FS_TITLED_TABLE_H

#include "io/sheet.h"
#include "io/warnings.h"

enum { FS_MOST_ROWS_ABOVE_HEADING = 1000, FS_MOST_COLUMNS_READ = 8 + FERMISOLVE_MAX_ELEMENTS };

typedef struct {
  fs_sheet sheet;
  const fs_row_of_cells *heading;
  int64_t cell_of[FS_MOST_COLUMNS_READ]; /* each column that is read, by the reader's own numbers */
  const char *path;
  fs_warnings *notes;
} fs_titled_table;

/* Leaves out a unit of eV. */
void fs_shorten_title(char *title);

/* -1 if no cell has that title in any letter case. */
int64_t fs_find_cell(const fs_row_of_cells *row, const char *title);

/* The heading is the first row with the most of these titles, so a title may stand above it. A comment counts
 * for less. It must have them all. */
int fs_find_heading(fs_titled_table *table, const char *const *titles, int64_t count);

/* A first column without a title numbers the rows, as pandas writes them. Text under no title is a remark,
 * but a number there shows a row that was split wrongly. */
int fs_check_cells(const fs_titled_table *table, const fs_row_of_cells *row);

/* An empty cell stands for `blank`, unless that is NaN. */
int fs_take_number(fs_titled_table *table, const fs_row_of_cells *row, int column, double blank,
                   double *value);

/* These two put the place before the message of an error, and return the error. */
int fs_at_line(int error, const fs_row_of_cells *row);
int fs_in_file(int error, const char *path);

#endif
