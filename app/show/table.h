/* A report as a table, with one row for each system and sweep point. Rows are read a block at a time. */
#ifndef FS_TABLE_H
#define FS_TABLE_H

#include "io/dataset.h"

enum { FS_ROWS_IN_BLOCK = 1024, FS_MOST_ARRAYS = 80 };

/* What an array has a value for. After the first, these are the results' axes in order. */
typedef enum {
  FS_EACH_ITEM,
  FS_EACH_SYSTEM,
  FS_EACH_TEMPERATURE,
  FS_EACH_EXCESS,
  FS_EACH_ANNEAL,
  FS_EACH_POINT,
  FS_VARIATIONS
} fs_variation;

/* One dataset of the report. */
typedef struct {
  const char *path;
  fs_variation varies;
  int64_t entries; /* along its last axes */
  fs_dataset dataset;
  double *values; /* a block of rows if it varies per item, or else all; NULL for texts */
  fs_strings texts;
  char *unit;
} fs_table_array;

typedef enum { FS_ENTRY, FS_TEXT, FS_MEAN, FS_FROM_MU, FS_SYSTEM_NUMBER, FS_STATUS_NAME } fs_column_kind;

typedef struct {
  char *title;
  bool is_one_of_many; /* its array has a column for each defect, element or component */
  fs_column_kind kind;
  const fs_table_array *array;
  int64_t entry;
} fs_table_column;

static inline bool fs_holds_text(const fs_table_column *column) {
  return column->kind == FS_TEXT || column->kind == FS_STATUS_NAME;
}

/* It starts zeroed. */
typedef struct {
  hid_t report;
  int64_t items;
  int64_t shape[FS_VARIATIONS - FS_EACH_SYSTEM]; /* with 1 for an axis that is absent */
  fs_table_array arrays[FS_MOST_ARRAYS];
  int array_count;
  const fs_table_array *status, *mu, *directions, *stable; /* the last two may be NULL */
  fs_table_column *columns;
  int64_t column_count;
  fs_range block; /* the items that were read last */
} fs_table;

/* Checks that the file is a finished report, and finds its shape. The table is to be closed after an error
 * too. */
int fs_table_open(fs_table *table, hid_t report);
void fs_table_close(fs_table *table);

/* Each adds a dataset to the table's arrays. */
int fs_table_open_numbers(fs_table *table, const char *path, fs_variation varies, int64_t entries,
                          const fs_table_array **opened);
int fs_table_open_texts(fs_table *table, const char *path, fs_variation varies,
                        const fs_table_array **opened);

/* columns.c: finds the columns, in the order of the CSV. */
int fs_table_list_columns(fs_table *table, bool components);

/* columns.c: NULL if there is none. A density's title may leave out its _cm3. */
const fs_table_column *fs_table_column_named(const fs_table *table, const char *title);

/* Reads the block that holds an item, unless that was the last one read. */
int fs_table_seek(fs_table *table, int64_t item);

/* These two are for an item in the last block. A column of numbers has NULL for its text. */
const char *fs_table_text(const fs_table *table, const fs_table_column *column, int64_t item);
double fs_table_number(const fs_table *table, const fs_table_column *column, int64_t item);

/* The first of a system's items in which the column times `sign` is highest. NaN never is, and neither is a
 * point at which the host is not stable. */
int fs_table_find_highest(fs_table *table, const fs_table_column *column, double sign, int64_t system,
                          int64_t *item);

#endif
