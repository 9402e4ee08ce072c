/* A table as a spreadsheet saves it: UTF-8 text, with tabs, semicolons, commas or blanks between the cells.
 */
#ifndef FS_SHEET_H
#define FS_SHEET_H

#include "io/text.h"

/* Limits on a table. A cell takes about 40 bytes of memory and a row 80, however short they are. */
enum { FS_MAX_SHEET_BYTES = 64 << 20, FS_MAX_SHEET_ROWS = 2000000, FS_MAX_SHEET_CELLS = 8000000 };

typedef struct {
  fs_strings cells; /* trimmed, and without the empty ones at the end */
  long line;
  bool comment; /* the line starts with #, which is left out of the first cell */
} fs_row_of_cells;

/* Empty rows are left out, and so is a comment at the end of a row. */
typedef struct {
  fs_row_of_cells *rows;
  int64_t count;
  char separator;
  char decimal_mark; /* of the numbers read so far, or 0 */
} fs_sheet;

/* Splits `text` into cells, and changes it in doing so. The sheet starts zeroed, and is to be freed after an
 * error too. */
int fs_sheet_parse(fs_sheet *sheet, char *text, size_t size);

/* The same from a file, which may be packed. Errors do not name the file. */
int fs_sheet_read(fs_sheet *sheet, const char *path);

void fs_sheet_free(fs_sheet *sheet);

/* The text of a cell, or "" for a column that the row does not have. */
static inline const char *fs_cell(const fs_row_of_cells *row, int64_t column) {
  return column >= 0 && column < row->cells.count ? row->cells.items[column] : "";
}

/* Reads a finite number, with a decimal point or a decimal comma. It notes which in the sheet, and refuses a
 * sheet that mixes the two. */
int fs_sheet_number(fs_sheet *sheet, const char *cell, double *value);

/* Whether the cell is a number with either decimal mark. */
bool fs_cell_is_number(const char *cell);

/* Whether the text starts with what a spreadsheet saves for a formula that failed, such as #N/A or #REF!. */
bool fs_is_spreadsheet_error(const char *text);

/* What a column holds in the rows from `first_row` on, comments aside. A spreadsheet's error counts as a
 * number, since it stands where one should. */
typedef struct {
  int64_t rows, numbers, texts;
  bool counts_rows; /* it is 0, 1, 2... or 1, 2, 3... */
} fs_column_census;

fs_column_census fs_sheet_census(const fs_sheet *sheet, int64_t first_row, int64_t column);

#endif
