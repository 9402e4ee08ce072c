#include "io/titled_table.h"
#include <strings.h>

void fs_shorten_title(char *title) {
  static const char *const units[] = {"(eV)", "[eV]", "/eV", "/ eV", "_eV"};
  for (int i = 0; i < FS_COUNT_OF(units); i++) {
    const size_t length = strlen(title);
    const size_t own = strlen(units[i]);
    if (length > own && strcasecmp(title + length - own, units[i]) == 0) title[length - own] = 0;
  }
  fs_trim(title);
}

int64_t fs_find_cell(const fs_row_of_cells *row, const char *title) {
  for (int64_t cell = 0; cell < row->cells.count; cell++)
    if (strcasecmp(row->cells.items[cell], title) == 0) return cell;
  return -1;
}

int fs_find_heading(fs_titled_table *table, const char *const *titles, int64_t count) {
  int most = 0;
  for (const fs_row_of_cells *row = table->sheet.rows;
       row < table->sheet.rows + fs_smaller(table->sheet.count, FS_MOST_ROWS_ABOVE_HEADING); row++) {
    int found = 0;
    for (int64_t cell = 0; cell < row->cells.count; cell++) fs_shorten_title(row->cells.items[cell]);
    for (int64_t i = 0; i < count; i++) found += 2 * (fs_find_cell(row, titles[i]) >= 0);
    if (found - row->comment > most) {
      most = found - row->comment;
      table->heading = row;
    }
    if (most == 2 * count) break;
  }
  if (!table->heading)
    return fs_refuse("line %ld: expected a heading with a column \"%s\"",
                     table->sheet.count ? table->sheet.rows->line : 1, *titles);
  for (int64_t i = 0; i < count; i++)
    if (fs_find_cell(table->heading, titles[i]) < 0)
      return fs_refuse("line %ld: there is no column \"%s\"", table->heading->line, titles[i]);
  for (int64_t cell = 0; cell < table->heading->cells.count; cell++) {
    const char *title = fs_cell(table->heading, cell);
    if (*title && fs_find_cell(table->heading, title) != cell)
      return fs_refuse("line %ld: column \"%.40s\" is repeated", table->heading->line, title);
  }
  return 0;
}

int fs_check_cells(const fs_titled_table *table, const fs_row_of_cells *row) {
  for (int64_t cell = 1; cell < row->cells.count; cell++)
    if (fs_cell_is_number(fs_cell(row, cell)) && !*fs_cell(table->heading, cell))
      return fs_refuse("\"%.40s\" is in a column without a title%s", fs_cell(row, cell),
                       table->sheet.separator == ',' ? "; write decimals with a point" : "");
  int64_t last_used = -1;
  for (int column = 0; column < FS_COUNT_OF(table->cell_of); column++)
    last_used = fs_larger(last_used, table->cell_of[column]);
  if (table->sheet.separator == ' ' && row->cells.count <= last_used)
    return fs_refuse("with blanks between the cells none may be empty; write 0, or use commas");
  return 0;
}

int fs_take_number(fs_titled_table *table, const fs_row_of_cells *row, int column, double blank,
                   double *value) {
  const char *cell = fs_cell(row, table->cell_of[column]);
  if (!*cell && !isnan(blank)) {
    *value = blank;
    return 0;
  }
  return fs_sheet_number(&table->sheet, cell, value)
             ? fs_refuse("%s: %s", fs_cell(table->heading, table->cell_of[column]), fermisolve_last_error())
             : 0;
}

int fs_at_line(int error, const fs_row_of_cells *row) {
  return error ? fs_fail(error, "line %ld: %s", row->line, fermisolve_last_error()) : 0;
}

int fs_in_file(int error, const char *path) {
  if (!error) return 0;
  const bool names_line = strncmp(fermisolve_last_error(), "line ", 5) == 0;
  return fs_refuse("%s%s %s", path, names_line ? "" : ":", fermisolve_last_error());
}
