/* A density of states as a table: a column of energies, and one of states per eV and cell for each spin. A
 * title, a heading, an index and the integrated density may be there too. */
#include "io/import/native.h"
#include "io/sheet.h"
#include "io/units.h"
#include <ctype.h>

enum { MOST_COLUMNS = 8 };

typedef struct {
  fs_reading *reading;
  fs_sheet sheet;
  const fs_row_of_cells *heading;        /* or NULL */
  int64_t columns, places[MOST_COLUMNS]; /* the columns that hold numbers */
  fs_list values;                        /* [row][columns] */
} table;

static bool is_number(const char *cell) {
  return fs_sheet_number(&(fs_sheet){0}, cell, &(double){0}) == 0;
}

/* A row that ends like the next one is data too, so that a fault in its first cell is not taken for a title.
 */
static bool is_data(const table *t, const fs_row_of_cells *row) {
  int64_t first = 0, last = row->cells.count - 1;
  while (!*fs_cell(row, first)) first++;
  bool like_next = row + 1 < t->sheet.rows + t->sheet.count && row[1].cells.count == row->cells.count &&
                   is_number(fs_cell(row + 1, last));
  return !row->comment &&
         ((last > first && is_number(fs_cell(row, first))) || (like_next && is_number(fs_cell(row, last))));
}

/* dos.x heads its table with the Fermi level. */
static void take_title(table *t, const fs_row_of_cells *row) {
  char line[512] = "";
  for (int64_t c = 0; c < row->cells.count; c++)
    snprintf(line + strlen(line), sizeof line - strlen(line), "%s ", row->cells.items[c]);
  fs_number_after(line, "EFermi", &t->reading->run.fermi[0]);
  if (row->cells.count >= 2 || !t->heading) t->heading = row;
}

static int take_row(table *t, const fs_row_of_cells *row) {
  const bool first = t->columns == 0;
  t->reading->source.line = row->line;
  for (int64_t place = 0, c = 0; place < row->cells.count || c < t->columns; place++) {
    double value;
    if (first && *fs_cell(row, place) && t->columns < MOST_COLUMNS) t->places[t->columns++] = place;
    if (c == t->columns || t->places[c] != place) {
      if (*fs_cell(row, place))
        return fs_refuse("it has more columns than %s; a DOS has the energy and one for each spin",
                         first ? "can be told apart" : "the first row of numbers");
      continue;
    }
    FS_TRY(fs_sheet_number(&t->sheet, fs_cell(row, t->places[c++]), &value));
    FS_TRY(fs_list_append(&t->values, value));
  }
  t->reading->source.line = 0;
  return 0;
}

static int take_numbers(table *t) {
  for (const fs_row_of_cells *row = t->sheet.rows; row < t->sheet.rows + t->sheet.count; row++) {
    if (!t->columns && !is_data(t, row))
      take_title(t, row);
    else if (!row->comment)
      FS_TRY(take_row(t, row));
  }
  return t->columns >= 2 && t->values.count >= 2 * t->columns
             ? 0
             : fs_refuse("it holds no table of energies and densities");
}

/* A heading that blanks have split does not line up with the columns. */
static const char *title_of(const table *t, int64_t column) {
  return t->heading && t->heading->cells.count == t->places[t->columns - 1] + 1
             ? fs_cell(t->heading, t->places[column])
             : "";
}

static int64_t find_energies(const table *t) {
  for (int64_t c = 0; c < t->columns; c++) {
    const char *title = title_of(t, c);
    if (tolower((unsigned char)*title) == 'e' &&
        (!isalpha((unsigned char)title[1]) || strcasestr(title, "energ")))
      return c;
  }
  return 0;
}

/* The size in eV of the first energy unit among the words of these titles, or NaN. */
static double unit_among(const fs_row_of_cells *row, int64_t first, int64_t end) {
  for (int64_t c = first; row && c < end; c++)
    for (const char *at = fs_cell(row, c); *at; at += *at != 0) {
      char word[32];
      size_t length = strcspn(at, " ()[]/_,;^");
      snprintf(word, sizeof word, "%.*s", (int)fs_smaller(31, (int64_t)length), at);
      if (length > 1 && fs_parse_energy_unit(word) >= 1e-3) return fs_parse_energy_unit(word);
      at += length;
    }
  return FS_NAN;
}

static int by_first_column(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Whether the column is the running integral of others, or counts the rows. Neither is a density. */
static bool is_running(const table *t, int64_t column, int64_t energies) {
  const double *first = t->values.values, *last = first + t->values.count - t->columns;
  bool counts = true;
  double integrals[MOST_COLUMNS + 1] = {0}, rise = last[column] - first[column];
  if (strcasestr(title_of(t, column), "int") || strcasestr(title_of(t, column), "idos")) return true;
  for (const double *row = first; row < last; row += t->columns) {
    if (row[t->columns + column] < row[column] - 1e-3 * fabs(rise) &&
        row[t->columns + column] != row[column] - 1)
      return false;
    counts &= fabs(row[t->columns + column] - row[column]) == 1;
    for (int64_t c = 1; c < column; c++) {
      integrals[c] += fabs(row[c]) * (row[t->columns] - row[0]);
      integrals[MOST_COLUMNS] += fabs(row[c]) * (row[t->columns] - row[0]);
    }
  }
  for (int c = 1; c <= MOST_COLUMNS; c++)
    if (rise > 0 && fabs(integrals[c] - rise) < 0.1 * rise) return true;
  return counts && column == energies && !*title_of(t, 0);
}

/* Plots show spin down as negative. */
static void add_column(table *t, int64_t column, double scale) {
  fs_native *run = &t->reading->run;
  double total = 0, size = 0;
  for (int64_t i = column; i < t->values.count; i += t->columns)
    total += t->values.values[i], size += fabs(t->values.values[i]);
  if (total < -0.9 * size)
    fs_warn(t->reading->notes, t->reading->source.path,
            "a column of negative densities is taken as spin down");
  if (total < -0.9 * size) scale = -scale;
  for (int64_t row = 0; row < run->weights.count; row++)
    run->weights.values[row] += fmax(0, scale * t->values.values[row * t->columns + column]);
}

static int take_columns(table *t) {
  fs_native *run = &t->reading->run;
  const int64_t energies = find_energies(t), at = t->places[energies], rows = t->values.count / t->columns;
  const bool lined_up = *title_of(t, energies);
  double unit = unit_among(t->heading, lined_up ? at : 0, lined_up ? at + 1 : 3);
  if (isnan(unit)) unit = 1;
  for (double *row = t->values.values; row < t->values.values + t->values.count; row += t->columns) {
    double energy = row[energies];
    row[energies] = row[0];
    row[0] = energy;
  }
  qsort(t->values.values, (size_t)rows, (size_t)t->columns * sizeof(double), by_first_column);
  for (int64_t row = 0; row < rows; row++) {
    FS_TRY(fs_list_append(&run->levels, t->values.values[row * t->columns] * unit));
    FS_TRY(fs_list_append(&run->weights, 0));
    if (row && run->levels.values[row] == run->levels.values[row - 1])
      return fs_refuse(
          "the energy %g stands in two rows; the energies must be the first column, or be headed \"energy\"",
          run->levels.values[row] / unit);
  }
  int densities = 0;
  bool has_total = false;
  for (int64_t c = 1; c < t->columns; c++) {
    const int64_t titled = c == energies ? 0 : c;
    if (is_running(t, c, energies)) continue;
    double per = lined_up ? unit_among(t->heading, t->places[titled], t->places[titled] + 1) : FS_NAN;
    has_total |= strcasestr(title_of(t, titled), "tot") && !strcasestr(title_of(t, titled), "up") &&
                 !strcasestr(title_of(t, titled), "down");
    densities++;
    add_column(t, c, 1 / (isnan(per) ? unit : per));
  }
  if (densities >= 1 && densities <= (has_total ? 1 : 2)) return 0;
  return fs_refuse("it has %d columns of densities; keep the total alone, or one for each spin", densities);
}

static int read_table(fs_reading *reading) {
  table t = {reading};
  int error = fs_source_whole(&reading->source, FS_MAX_SHEET_BYTES, 0);
  if (!error) error = fs_sheet_parse(&t.sheet, reading->source.data, reading->source.end);
  if (!error) error = take_numbers(&t);
  if (!error) error = take_columns(&t);
  fs_sheet_free(&t.sheet);
  free(t.values.values);
  reading->run.is_dos = true;
  return error ? error : fs_offer(reading, 0, true);
}

/* Text in which most lines start with a number. */
static bool recognises(const fs_source *source) {
  int lines = 0, numeric = 0;
  if (memchr(source->data, 0, source->end)) return false;
  for (const char *line = source->data; *(line += strspn(line, "\r\n \t,;|\"'"));
       line += strcspn(line, "\r\n")) {
    lines += *line != '#';
    numeric += strchr("0123456789+-.\xe2\xc2", *line) != NULL;
  }
  return numeric >= 2 && 2 * numeric > lines;
}

const fs_format fs_dos_table_format = {"a table", NULL, NULL, recognises, read_table};
