#include "io/defect_table.h"
#include "io/titled_table.h"
#include <ctype.h>
#include <strings.h>

enum { NAME, CHARGE, ENERGY, SITES, DEGENERACY, SITE, KNOWN, NEEDED = DEGENERACY };
/* Among the columns that are read, the elements follow these. */
static const char *const known_titles[KNOWN] = {"name", "charge", "energy", "sites", "degeneracy", "site"};

int fs_parse_charge(const char *text, int64_t *charge) {
  char plain[32];
  const bool typeset = strncmp(text, "\u2212", 3) == 0;
  const int length = (int)strlen(text);
  const int signed_last = length > 1 && isdigit((unsigned char)*text) && strchr("+-", text[length - 1]);
  snprintf(plain, sizeof plain, "%s%.*s", typeset || (signed_last && text[length - 1] == '-') ? "-" : "",
           length - signed_last, text + (typeset ? 3 : 0));
  char *comma = strchr(plain, ',');
  if (comma) *comma = '.';
  return fs_parse_integer(plain, -16, 16, charge)
             ? fs_refuse("the charge \"%.40s\" must be a whole number from -16 to 16", text)
             : 0;
}

static int check_name(const char *name) {
  char mended[256];
  if (snprintf(mended, sizeof mended, "%s", name) >= (int)sizeof mended)
    return fs_refuse("a name may have up to %d bytes", (int)sizeof mended - 1);
  fs_make_printable(mended);
  if (strcmp(mended, name) != 0)
    return fs_refuse("\"%.40s\" is not printable UTF-8; save the table as CSV in UTF-8", mended);
  if (fs_is_spreadsheet_error(name)) return fs_refuse("the name is a spreadsheet's error, %.40s", name);
  if (!*name) return fs_refuse("the name is missing");
  return strpbrk(name, " ,:") ? fs_refuse("the name \"%.40s\" holds a space, a comma or a colon", name) : 0;
}

static int number_text(fs_strings *known, const char *text, int64_t *number) {
  for (*number = 0; *number < known->count; ++*number)
    if (strcmp(known->items[*number], text) == 0) return 0;
  return fs_strings_add(known, text);
}

/* A defect without a label has a site of its own, whose label no cell can hold. */
static int take_site(fs_defect_table *table, const char *label, int64_t row) {
  char own[32];
  snprintf(own, sizeof own, " %lld", (long long)table->defect[row]);
  for (int64_t i = 0; *label && i < table->site_labels.count; i++)
    if (strcasecmp(table->site_labels.items[i], label) == 0 &&
        strcmp(table->site_labels.items[i], label) != 0)
      return fs_refuse("site \"%.40s\" differs from an earlier one only in letter case", label);
  return number_text(&table->site_labels, *label ? label : own, &table->site[row]);
}

static int take_row(fs_defect_table *table, fs_titled_table *l, const fs_row_of_cells *cells) {
  const int64_t row = table->rows;
  if (row == FERMISOLVE_MAX_DEFECT_ROWS)
    return fs_refuse("a table may have up to %d rows", FERMISOLVE_MAX_DEFECT_ROWS);
  FS_TRY(fs_check_cells(l, cells));
  FS_TRY(check_name(fs_cell(cells, l->cell_of[NAME])));
  FS_TRY(number_text(&table->names, fs_cell(cells, l->cell_of[NAME]), &table->defect[row]));
  FS_TRY(take_site(table, fs_cell(cells, l->cell_of[SITE]), row));
  FS_TRY(fs_parse_charge(fs_cell(cells, l->cell_of[CHARGE]), &table->charge[row]));
  FS_TRY(fs_take_number(l, cells, ENERGY, FS_NAN, &table->energy[row]));
  FS_TRY(fs_take_number(l, cells, SITES, FS_NAN, &table->sites[row]));
  FS_TRY(fs_take_number(l, cells, DEGENERACY, 1, &table->degeneracy[row]));
  for (int e = 0; e < table->elements.count; e++) {
    double atoms;
    FS_TRY(fs_take_number(l, cells, KNOWN + e, 0, &atoms));
    FS_TRY(fs_list_append(&table->atoms, atoms));
  }
  table->line[table->rows++] = cells->line;
  return 0;
}

static fs_column_census census_of(const fs_titled_table *l, int64_t cell) {
  return fs_sheet_census(&l->sheet, l->heading + 1 - l->sheet.rows, cell);
}

/* Why a column cannot be an element's, or NULL if it can. In a short table an element's atoms may happen to
 * count the rows, so an index must have more rows or a longer title than that. */
static const char *reason_to_ignore(const char *title, fs_column_census census) {
  if (census.numbers + census.texts == 0) return "is empty";
  if (census.texts > census.numbers) return "holds text";
  const bool like_element = strlen(title) <= 2 && census.rows < 4;
  return census.counts_rows && !like_element ? "counts the rows" : NULL;
}

static void note_ignored(const fs_titled_table *l, const char *title, const char *reason) {
  fs_warn(l->notes, NULL, "column \"%.40s\" of %s %s, and is ignored", title, l->path, reason);
}

static int find_columns(fs_defect_table *table, fs_titled_table *l, const fs_strings *potentials) {
  for (int c = 0; c < KNOWN; c++) l->cell_of[c] = fs_find_cell(l->heading, known_titles[c]);
  for (int64_t cell = 0; cell < l->heading->cells.count; cell++) {
    const char *title = fs_cell(l->heading, cell);
    bool element = *title;
    for (int c = 0; c < KNOWN; c++) element &= l->cell_of[c] != cell;
    if (!element) continue;
    const char *reason = reason_to_ignore(title, census_of(l, cell));
    if (reason && fs_find_element(potentials, title) < 0) {
      note_ignored(l, title, reason);
      continue;
    }
    if (table->elements.count == FERMISOLVE_MAX_ELEMENTS)
      return fs_refuse("there may be up to %d elements", FERMISOLVE_MAX_ELEMENTS);
    if (check_name(title))
      return fs_refuse(
          "a column that is not name, charge, energy, sites, degeneracy or site is an element, and %s",
          fermisolve_last_error());
    l->cell_of[KNOWN + table->elements.count] = cell;
    FS_TRY(fs_strings_add(&table->elements, title));
  }
  return 0;
}

static int read_rows(fs_defect_table *table, fs_titled_table *l, const fs_strings *potentials) {
  FS_TRY(fs_find_heading(l, known_titles, NEEDED));
  FS_TRY(fs_at_line(find_columns(table, l, potentials), l->heading));
  table->heading_line = l->heading->line;
  for (const fs_row_of_cells *row = l->heading + 1; row < l->sheet.rows + l->sheet.count; row++)
    if (!row->comment) FS_TRY(fs_at_line(take_row(table, l, row), row));
  return table->rows ? 0 : fs_refuse("line %ld: no rows follow the heading", l->heading->line);
}

int fs_defect_table_read(fs_defect_table *table, const char *path, const fs_strings *potentials,
                         fs_config *config) {
  fs_titled_table l = {.path = path, .notes = &config->notes};
  int error = fs_sheet_read(&l.sheet, path);
  if (!error) error = read_rows(table, &l, potentials);
  fs_sheet_free(&l.sheet);
  for (int64_t row = 0; row < table->rows; row++)
    for (int64_t other = 0; other < row; other++)
      if (table->defect[other] == table->defect[row] && table->charge[other] == table->charge[row] &&
          table->energy[other] == table->energy[row]) {
        fs_warn(&config->warnings, table->names.items[table->defect[row]],
                "%s line %ld repeats line %ld, so that state counts twice; delete one, or add up their "
                "degeneracies",
                path, table->line[row], table->line[other]);
        break;
      }
  return fs_in_file(error, path);
}

int64_t fs_find_element(const fs_strings *elements, const char *name) {
  for (int64_t e = 0; e < elements->count; e++)
    if (strcasecmp(elements->items[e], name) == 0) return e;
  return -1;
}

int fs_defect_table_add_element(fs_defect_table *table, const char *name) {
  const int64_t before = table->elements.count;
  if (before == FERMISOLVE_MAX_ELEMENTS)
    return fs_refuse("there may be up to %d elements", FERMISOLVE_MAX_ELEMENTS);
  for (int64_t row = 0; row < table->rows; row++) FS_TRY(fs_list_append(&table->atoms, 0));
  for (int64_t row = table->rows - 1; row >= 0; row--) {
    double *atoms = table->atoms.values + row * (before + 1);
    memmove(atoms, table->atoms.values + row * before, (size_t)before * sizeof *atoms);
    atoms[before] = 0;
  }
  return fs_strings_add(&table->elements, name);
}

void fs_defect_table_free(fs_defect_table *table) {
  fs_strings_free(&table->names);
  fs_strings_free(&table->site_labels);
  fs_strings_free(&table->elements);
  free(table->atoms.values);
}

static int read_points(const fs_strings *elements, fs_titled_table *l, fs_list *lists) {
  if (!elements->count) return fs_refuse("the table of defects has no elements");
  FS_TRY(fs_find_heading(l, (const char *const *)elements->items, elements->count));
  for (int64_t cell = 0; cell < l->heading->cells.count; cell++) {
    bool used = !*fs_cell(l->heading, cell);
    for (int e = 0; e < elements->count; e++) {
      l->cell_of[e] = fs_find_cell(l->heading, elements->items[e]);
      if (l->cell_of[e] == cell) used = true;
    }
    if (used) continue;
    const char *title = fs_cell(l->heading, cell);
    const char *reason = reason_to_ignore(title, census_of(l, cell));
    if (!reason)
      return fs_refuse("line %ld: \"%.40s\" is no element of the table of defects", l->heading->line, title);
    note_ignored(l, title, reason);
  }
  for (const fs_row_of_cells *row = l->heading + 1; row < l->sheet.rows + l->sheet.count; row++)
    for (int e = 0; !row->comment && e < elements->count; e++) {
      double value;
      FS_TRY(fs_at_line(lists[e].count == FS_MAX_AXIS ? fs_refuse("there may be up to %d points", FS_MAX_AXIS)
                                                      : fs_check_cells(l, row),
                        row));
      FS_TRY(fs_at_line(fs_take_number(l, row, e, FS_NAN, &value), row));
      FS_TRY(fs_list_append(&lists[e], value));
    }
  return lists->count ? 0 : fs_refuse("line %ld: no rows follow the heading", l->heading->line);
}

static bool has_number(const fs_row_of_cells *row) {
  for (int64_t cell = 0; cell < row->cells.count; cell++)
    if (fs_cell_is_number(fs_cell(row, cell))) return true;
  return false;
}

/* Appends the titles in a row under which most cells are numbers, unless they count the rows. */
static int add_element_titles(fs_titled_table *l, fs_strings *titles) {
  for (int64_t cell = 0; cell < l->heading->cells.count; cell++) {
    char *title = l->heading->cells.items[cell];
    if (!*title || fs_cell_is_number(title)) continue;
    fs_shorten_title(title);
    if (!reason_to_ignore(title, census_of(l, cell))) FS_TRY(fs_strings_add(titles, title));
  }
  return 0;
}

int fs_potentials_titles(const char *path, fs_strings *titles) {
  fs_titled_table l = {.path = path};
  int error = fs_sheet_read(&l.sheet, path);
  for (int64_t r = 0; !error && r < fs_smaller(l.sheet.count, FS_MOST_ROWS_ABOVE_HEADING); r++) {
    l.heading = &l.sheet.rows[r];
    if (!l.heading->comment && has_number(l.heading)) break;
    error = add_element_titles(&l, titles);
  }
  fs_sheet_free(&l.sheet);
  return fs_in_file(error, path);
}

int fs_potentials_read(const fs_strings *elements, const char *path, fs_list *lists, fs_warnings *notes) {
  fs_titled_table l = {.path = path, .notes = notes};
  int error = fs_sheet_read(&l.sheet, path);
  if (!error) error = read_points(elements, &l, lists);
  fs_sheet_free(&l.sheet);
  return fs_in_file(error, path);
}
