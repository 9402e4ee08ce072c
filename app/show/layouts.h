/* The ways to print a report. */
#ifndef FS_LAYOUTS_H
#define FS_LAYOUTS_H

#include "app/show/table.h"

typedef struct {
  const fs_table_column *column;
  int width, digits;       /* these three are for a screen */
  const char *short_title; /* or NULL */
} fs_shown_column;

/* The rows and columns of a table that are to be printed. */
typedef struct {
  fs_table *table;
  fs_shown_column *columns; /* with room for all of the table's */
  int64_t column_count;
  int64_t *items; /* one for each system, or NULL for all */
  int64_t row_count;
} fs_view;

/* Reads a row's block, and gives its item. */
static inline int fs_view_seek(const fs_view *view, int64_t row, int64_t *item) {
  *item = view->items ? view->items[row] : row;
  return fs_table_seek(view->table, *item);
}

int fs_print_csv(const fs_view *view);

/* Prints the view's columns under aligned titles, with ten digits. */
int fs_print_aligned(fs_view *view);

/* Chooses the most useful columns that fit the terminal, and prints them. `wanted` is NULL, or one that must
 * be among them. */
int fs_print_fitted(fs_view *view, const fs_table_column *wanted);

/* phonopy's fe-v.dat. The report's results have this shape, with 1 for an axis that is absent. */
int fs_print_fe_v(hid_t report, const int64_t shape[3]);

/* BoltzTraP2's .trace, or with `components` its .condtens. `shape` has all five axes. */
int fs_print_boltztrap(hid_t report, const int64_t shape[5], bool components);

/* The table that potentials.phases takes. */
int fs_print_phases(fs_table *table);

#endif
