/* A density of states as a table. It has a column of energies, and one of densities or one for each spin.
 * Other columns are left out where it is plain what they are. Where it is not, the user must name the ones to
 * use. */
#include "io/import/dos_heading.h"
#include "io/import/native.h"
#include "io/units.h"

enum { MOST_COLUMNS = 256, MOST_LINES_ABOVE = 1000 };

typedef struct {
  int place; /* among the row's cells, from 0 */
  const char *title;
  fs_title_kind kind;
} column;

typedef struct {
  fs_reading *reading;
  fs_sheet sheet;
  int64_t first_row; /* of numbers */
  fs_strings titles; /* of all cells, or empty if no heading lines up with them */
  column numeric[MOST_COLUMNS];
  int numeric_count;

  /* The columns to use. */
  const column *energy;
  const column *densities[2];
  int spins;
} table;

/* A row that ends like the next one holds numbers too, so that a fault in its first cell is not taken for a
 * title. */
static bool holds_numbers(const fs_sheet *sheet, int64_t index) {
  const fs_row_of_cells *row = &sheet->rows[index];
  const int64_t last = row->cells.count - 1;
  int64_t numbers = 0;
  int64_t first = 0;
  if (row->comment) return false;
  while (!*fs_cell(row, first)) first++;
  for (int64_t c = first; c <= last; c++)
    if (fs_cell_is_number(fs_cell(row, c)) || fs_is_spreadsheet_error(fs_cell(row, c))) numbers++;
  if (last > first && fs_cell_is_number(fs_cell(row, first))) return true;
  if (index + 1 == sheet->count || row[1].cells.count != row->cells.count) return false;
  return numbers > 0 && (2 * numbers > row->cells.count || fs_cell_is_number(fs_cell(row, last))) &&
         fs_cell_is_number(fs_cell(row + 1, last));
}

/* A column is numeric if most rows have a number in it. So remarks and labels are not. */
static int find_numeric_columns(table *t) {
  const fs_sheet *sheet = &t->sheet;
  while (t->first_row < sheet->count && !holds_numbers(sheet, t->first_row)) t->first_row++;
  int64_t width = 0;
  for (int64_t r = t->first_row; r < sheet->count; r++)
    if (!sheet->rows[r].comment) width = fs_larger(width, sheet->rows[r].cells.count);
  for (int place = 0; place < fs_smaller(width, MOST_COLUMNS); place++) {
    const fs_column_census census = fs_sheet_census(sheet, t->first_row, place);
    if (census.rows < 2 || 2 * census.numbers <= census.rows) continue;
    t->numeric[t->numeric_count++] =
        (column){.place = place, .title = "", .kind = census.counts_rows ? FS_TITLE_INDEX : FS_TITLE_PLAIN};
  }
  return t->numeric_count >= 2 ? 0 : fs_refuse("it holds no table of energies and densities");
}

/* How well a line serves as the heading, or 0 if its titles do not line up with the columns. */
static int heading_score(const table *t, const fs_row_of_cells *line, const fs_strings *titles) {
  const int64_t numeric_width = t->numeric[t->numeric_count - 1].place + 1;
  bool names_energy = false;
  for (int c = 0; c < t->numeric_count && t->numeric[c].place < titles->count; c++)
    names_energy |= fs_dos_title_kind(titles->items[t->numeric[c].place]) == FS_TITLE_ENERGY;
  const bool cells_are_columns = t->sheet.separator != ' ';
  const bool lines_up = titles->count == numeric_width ||
                        titles->count == t->sheet.rows[t->first_row].cells.count ||
                        (cells_are_columns && titles->count > numeric_width);
  if (!lines_up || titles->count < numeric_width) return 0;
  if (names_energy) return 2;
  return line->comment && !cells_are_columns ? 0 : 1;
}

/* Of the lines above the numbers, the best and last is the heading. dos.x gives the Fermi level there. */
static int find_titles(table *t) {
  int best = 1;
  for (int64_t r = fs_larger(0, t->first_row - MOST_LINES_ABOVE); r < t->first_row; r++) {
    const fs_row_of_cells *line = &t->sheet.rows[r];
    char text[512] = "";
    for (int64_t c = 0; c < line->cells.count; c++)
      snprintf(text + strlen(text), sizeof text - strlen(text), "%s ", fs_cell(line, c));
    fs_number_after(text, "EFermi", &t->reading->run.fermi[0]);

    fs_strings titles = {0};
    const int error = fs_dos_titles(line, t->sheet.separator, &titles);
    const int score = error ? 0 : heading_score(t, line, &titles);
    if (score >= best) {
      best = score;
      fs_strings_free(&t->titles);
      t->titles = titles;
    } else {
      fs_strings_free(&titles);
    }
    FS_TRY(error);
  }
  for (column *c = t->numeric; t->titles.count && c < t->numeric + t->numeric_count; c++) {
    c->title = t->titles.items[c->place];
    if (fs_dos_title_kind(c->title) != FS_TITLE_PLAIN) c->kind = fs_dos_title_kind(c->title);
  }
  return 0;
}

static int read_column(table *t, const column *c, fs_list *values) {
  values->count = 0;
  for (int64_t r = t->first_row; r < t->sheet.count; r++) {
    const fs_row_of_cells *row = &t->sheet.rows[r];
    double value;
    if (row->comment) continue;
    t->reading->source.line = row->line;
    FS_TRY(fs_sheet_number(&t->sheet, fs_cell(row, c->place), &value));
    FS_TRY(fs_list_append(values, value));
  }
  t->reading->source.line = 0;
  return 0;
}

/* A number right after the last numeric column, and under no title, shows a row that was split wrongly. */
static int refuse_stray_numbers(table *t) {
  const int64_t next = t->numeric[t->numeric_count - 1].place + 1;
  for (int64_t r = t->first_row; next >= t->titles.count && r < t->sheet.count; r++) {
    const fs_row_of_cells *row = &t->sheet.rows[r];
    if (row->comment || !fs_cell_is_number(fs_cell(row, next))) continue;
    t->reading->source.line = row->line;
    return fs_refuse("it has more columns than the other rows%s",
                     t->sheet.separator == ',' ? "; write decimals with a point" : "");
  }
  return 0;
}

/* How many numeric columns are of that kind. *last is the last of them. */
static int count_of_kind(const table *t, fs_title_kind kind, const column **last) {
  int count = 0;
  for (const column *c = t->numeric; c < t->numeric + t->numeric_count; c++) {
    if (c->kind != kind || c == t->energy) continue;
    count++;
    *last = c;
  }
  return count;
}

/* Whether `sum` never falls, and rises by the integral of `density` to within a tenth. */
static bool is_integral_of(const fs_list *sum, const fs_list *density, const fs_list *energies) {
  const double rise = sum->values[sum->count - 1] - sum->values[0];
  double integral = 0;
  for (int64_t i = 1; i < sum->count; i++) {
    if (sum->values[i] < sum->values[i - 1] - 1e-3 * rise) return false;
    integral += fabs(density->values[i]) * (energies->values[i] - energies->values[i - 1]);
  }
  return rise > 0 && fabs(integral - rise) < 0.1 * rise;
}

/* Of two columns that no title explains, the second may be the first one's integral. */
static int mark_integral(table *t) {
  column *pair[2];
  int count = 0;
  for (column *c = t->numeric; c < t->numeric + t->numeric_count; c++) {
    if (c == t->energy || c->kind != FS_TITLE_PLAIN) continue;
    if (count == 2) return 0;
    pair[count++] = c;
  }
  if (count < 2) return 0;
  fs_list energies = {0};
  fs_list density = {0};
  fs_list sum = {0};
  int error = read_column(t, t->energy, &energies);
  if (!error) error = read_column(t, pair[0], &density);
  if (!error) error = read_column(t, pair[1], &sum);
  if (!error && is_integral_of(&sum, &density, &energies)) pair[1]->kind = FS_TITLE_INTEGRATED;
  free(energies.values);
  free(density.values);
  free(sum.values);
  return error;
}

/* The energies are the column that is headed so, or else the first that does not count the rows. */
static int choose_energies(table *t) {
  const column *titled = NULL;
  const int count = count_of_kind(t, FS_TITLE_ENERGY, &titled);
  if (count > 1)
    return fs_refuse("it has %d columns of energies; name the energy's column and then each spin's, from 1, "
                     "as in --columns 1,2",
                     count);
  const column *first = t->numeric;
  const bool first_is_index = first->kind == FS_TITLE_INDEX && t->numeric_count > 2;
  t->energy = first_is_index ? first + 1 : first;
  if (titled) t->energy = titled;
  if (first_is_index && !titled && !t->titles.count)
    return fs_refuse("its first column counts the rows, and could be an index or the energies; name the "
                     "energy's column and then each spin's, from 1, as in --columns 2,3");
  return 0;
}

static int choose_densities(table *t) {
  const column *up = NULL;
  const column *down = NULL;
  const column *total = NULL;
  const column *plain = NULL;
  const int ups = count_of_kind(t, FS_TITLE_SPIN_UP, &up);
  const int downs = count_of_kind(t, FS_TITLE_SPIN_DOWN, &down);
  const int totals = count_of_kind(t, FS_TITLE_TOTAL, &total);
  int plains = count_of_kind(t, FS_TITLE_PLAIN, &plain);
  const int candidates = ups + downs + totals + plains;
  if (t->numeric_count == 2 && !candidates) plains = count_of_kind(t, FS_TITLE_INDEX, &plain);

  t->spins = 1;
  if (totals == 1) {
    t->densities[0] = total;
  } else if (ups == 1 && downs == 1 && candidates <= 3) {
    t->spins = 2;
    t->densities[0] = up;
    t->densities[1] = down;
  } else if (plains == 1 && candidates <= 1) {
    t->densities[0] = plain;
  } else {
    return fs_refuse("it has %d column%s of densities, and its heading marks neither a total nor spin up and "
                     "down; name the energy's column and then each spin's, from 1, as in --columns 1,2",
                     candidates, candidates == 1 ? "" : "s");
  }
  return 0;
}

static int find_named_column(const table *t, int64_t number, const column **found) {
  for (const column *c = t->numeric; c < t->numeric + t->numeric_count; c++)
    if (c->place + 1 == number) {
      *found = c;
      return 0;
    }
  return fs_refuse("--columns names column %lld, which does not hold numbers", (long long)number);
}

static int choose_columns(table *t) {
  const int64_t *named = t->reading->options->columns;
  if (!named[0]) {
    FS_TRY(choose_energies(t));
    FS_TRY(mark_integral(t));
    return choose_densities(t);
  }
  FS_TRY(find_named_column(t, named[0], &t->energy));
  for (t->spins = 0; t->spins < 2 && named[1 + t->spins]; t->spins++)
    FS_TRY(find_named_column(t, named[1 + t->spins], &t->densities[t->spins]));
  return 0;
}

/* A unit other than eV that stands above the numbers, or NULL. */
static const char *other_unit_above(const table *t) {
  for (int64_t r = 0; r < t->first_row; r++)
    for (int64_t c = 0; c < t->sheet.rows[r].cells.count; c++) {
      const fs_stated_unit unit = fs_unit_in_title(fs_cell(&t->sheet.rows[r], c));
      if (unit.name && unit.in_ev != 1) return unit.name;
    }
  return NULL;
}

/* The energies are in the unit of their title or of --unit. They are in eV if nothing suggests otherwise. */
static int choose_energy_unit(const table *t, fs_stated_unit *unit) {
  const char *option = t->reading->options->unit;
  const fs_stated_unit asked = fs_unit_in_title(option ? option : "");
  *unit = fs_unit_in_title(t->energy->title);
  if (unit->name && asked.name && unit->in_ev != asked.in_ev)
    return fs_refuse("--unit is %s, and its energies are headed \"%.40s\"; correct one of them", asked.name,
                     t->energy->title);
  if (!unit->name) *unit = asked;
  if (unit->name) return 0;
  if (fs_title_has_unknown_unit(t->energy->title))
    return fs_refuse("the unit in \"%.40s\" is not one of eV, meV, Ry, Ha; name it with --unit",
                     t->energy->title);
  if (other_unit_above(t))
    return fs_refuse("it mentions %s, but not as the unit of its energies; name that with --unit",
                     other_unit_above(t));
  *unit = fs_unit_in_title("eV");
  return 0;
}

/* A density is per the unit in its own title, or else per that of the energies. */
static fs_stated_unit unit_of_density(const column *density, fs_stated_unit energy_unit) {
  const fs_stated_unit own = fs_unit_in_title(density->title);
  return own.name ? own : energy_unit;
}

/* Adds a column to the run's densities. Plots show spin down as negative, and tables that were made for them
 * do too. */
static int add_density(table *t, const column *density, fs_stated_unit unit, fs_list *values) {
  FS_TRY(read_column(t, density, values));
  double sum = 0;
  double magnitude = 0;
  for (int64_t i = 0; i < values->count; i++) {
    sum += values->values[i];
    magnitude += fabs(values->values[i]);
  }
  const double scale = (sum < -0.9 * magnitude ? -1 : 1) / unit.in_ev;
  fs_list *total = &t->reading->run.weights;
  while (total->count < values->count) FS_TRY(fs_list_append(total, 0));
  for (int64_t i = 0; i < values->count; i++) total->values[i] += fmax(0, scale * values->values[i]);
  return 0;
}

static int sort_by_energy(fs_native *run, double unit) {
  const int64_t count = run->levels.count;
  double(*pairs)[2] = fs_allocate(count, sizeof *pairs);
  if (!pairs) return fs_out_of_memory("a table");
  for (int64_t i = 0; i < count; i++) {
    pairs[i][0] = run->levels.values[i];
    pairs[i][1] = run->weights.values[i];
  }
  qsort(pairs, (size_t)count, sizeof *pairs, fs_compare_doubles);
  int error = 0;
  for (int64_t i = 0; i < count && !error; i++) {
    run->levels.values[i] = pairs[i][0] * unit;
    run->weights.values[i] = pairs[i][1];
    if (i > 0 && pairs[i][0] == pairs[i - 1][0])
      error = fs_refuse("the energy %g stands in two rows; if the energies are in another column, head it "
                        "\"energy\" or name it with --columns",
                        pairs[i][0]);
  }
  free(pairs);
  return error;
}

static void note_choice(const table *t, fs_stated_unit energy_unit) {
  char text[512];
  int used = snprintf(text, sizeof text, "the energies are column %d, in %s", t->energy->place + 1,
                      energy_unit.name);
  for (int spin = 0; spin < t->spins; spin++) {
    const column *density = t->densities[spin];
    used += snprintf(text + used, sizeof text - (size_t)used, "%s column %d%s%.40s%s, per %s",
                     spin ? ", plus" : "; the densities are", density->place + 1, *density->title ? " (" : "",
                     density->title, *density->title ? ")" : "", unit_of_density(density, energy_unit).name);
  }
  fs_warn_of_items(t->reading->notes, t->reading->source.path, 1, false, text);
}

static int take_columns(table *t) {
  fs_native *run = &t->reading->run;
  fs_stated_unit energy_unit;
  FS_TRY(choose_energy_unit(t, &energy_unit));
  FS_TRY(read_column(t, t->energy, &run->levels));
  fs_list values = {0};
  int error = 0;
  for (int spin = 0; spin < t->spins && !error; spin++)
    error = add_density(t, t->densities[spin], unit_of_density(t->densities[spin], energy_unit), &values);
  free(values.values);
  FS_TRY(error);
  FS_TRY(sort_by_energy(run, energy_unit.in_ev));
  note_choice(t, energy_unit);
  return 0;
}

static int read_table(fs_reading *reading) {
  table t = {.reading = reading};
  int error = fs_source_whole(&reading->source, FS_MAX_SHEET_BYTES, 0);
  if (!error) error = fs_sheet_parse(&t.sheet, reading->source.data, reading->source.end);
  if (!error) error = find_numeric_columns(&t);
  if (!error) error = find_titles(&t);
  if (!error) error = refuse_stray_numbers(&t);
  if (!error) error = choose_columns(&t);
  if (!error) error = take_columns(&t);
  fs_sheet_free(&t.sheet);
  fs_strings_free(&t.titles);
  reading->run.is_dos = true;
  return error ? error : fs_offer(reading, 0, true);
}

/* Text in which most lines have a number at the start of their first or second cell. */
static bool recognises(const fs_source *source) {
  static const char number_starts[] =
      "0123456789+-.\xe2\xc2"; /* the last two begin a typeset minus or blank */
  int lines = 0;
  int numeric = 0;
  if (memchr(source->data, 0, source->end)) return false;
  for (const char *line = source->data;; line += strcspn(line, "\r\n")) {
    line += strspn(line, "\r\n \t,;|\"'");
    if (!*line) break;
    if (*line == '#') continue;
    const char *second = line + strcspn(line, "\r\n\t,;|");
    second += strspn(second, " \t,;|\"'");
    lines++;
    if (strchr(number_starts, *line) || (*second && strchr(number_starts, *second))) numeric++;
  }
  return numeric >= 2 && 2 * numeric > lines;
}

const fs_format fs_dos_table_format = {.name = "a table", .recognises = recognises, .read = read_table};
