/* A table as a spreadsheet saves it: UTF-8 text, with tabs, semicolons, commas or blanks between the cells.
 */
#ifndef FS_SHEET_H
#define FS_SHEET_H

#include "io/text.h"

enum { FS_MAX_SHEET_BYTES = 64 << 20 };

typedef struct {
  fs_strings cells; /* trimmed, and without the empty ones at the end */
  long line;
  bool comment; /* the line starts with #, which is left out of the first cell */
} fs_row_of_cells;

/* Empty rows are left out. */
typedef struct {
  fs_row_of_cells *rows;
  int64_t count;
  char separator;
  char decimal_mark; /* of the numbers read so far, or 0 */
} fs_sheet;

/* Changes the text. The sheet starts zeroed, and is to be freed after an error too. */
int fs_sheet_parse(fs_sheet *sheet, char *text, size_t size);

/* The same from a file. Errors do not name it. */
int fs_sheet_read(fs_sheet *sheet, const char *path);
void fs_sheet_free(fs_sheet *sheet);

/* "" past the row's end. */
static inline const char *fs_cell(const fs_row_of_cells *row, int64_t column) {
  return column >= 0 && column < row->cells.count ? row->cells.items[column] : "";
}

/* A finite number, with a decimal point or a decimal comma as long as the whole sheet keeps to one. */
int fs_sheet_number(fs_sheet *sheet, const char *cell, double *value);

#endif
