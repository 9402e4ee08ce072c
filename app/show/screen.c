/* A table in aligned columns, for a person to read. */
#include "app/show/layouts.h"
#include <sys/ioctl.h>
#include <unistd.h>

enum { GAP = 2, USUAL_SCREEN = 80, LONGEST_CELL = 512 };
enum { ALL_DIGITS = 10, DIGITS_OF_A_LEVEL = 7, FEW_DIGITS = 4 };
enum { SIGN_POINT_AND_EXPONENT = 7 };

/* The sweep's axes that say which row this is. Each is shown if it varies. */
static const char *const axes[] = {"sweep/temperature",    "sweep/kT",     "sweep/excess_cm3",
                                   "sweep/excess_cm2",     "sweep/excess", "sweep/anneal_temperature",
                                   "sweep/oxygen_pressure"};

/* The others, with the most useful first. */
static const char *const results[] = {
    "zT",      "seebeck",     "mesh_error",       "mu_minus_vbm", "mu_minus_native",
    "n_cm3",   "p_cm3",       "power_factor_tau", "gap",          "defects/total_cm3",
    "formula", "free_energy", "energy",           "entropy"};

typedef struct {
  char text[LONGEST_CELL];
} cell;

static bool continues_character(char byte) {
  return (byte & 0xc0) == 0x80;
}

static int characters_in(const char *text) {
  int count = 0;
  for (; *text; text++) count += !continues_character(*text);
  return count;
}

/* The title with its unit, as one word. A density's title says its unit already. */
static cell heading_of(const fs_shown_column *shown) {
  const fs_table_column *column = shown->column;
  const char *unit = column->array->unit;
  const bool has_unit = unit && strcmp(unit, "1") != 0 && strcmp(unit, "electrons") != 0 &&
                        !strstr(unit, "1/cm^") && column->kind != FS_FROM_MU &&
                        (!column->is_one_of_many || shown->short_title);
  cell heading;
  snprintf(heading.text, sizeof heading.text, has_unit ? "%s[%.12s]" : "%s",
           shown->short_title ? shown->short_title : column->title, unit);
  for (char *at = heading.text; has_unit && *at; at++)
    if (*at == ' ') *at = '*';
  fs_make_printable(heading.text);
  return heading;
}

static cell cell_of(const fs_table *table, const fs_shown_column *shown, int64_t item) {
  cell made;
  if (fs_holds_text(shown->column)) {
    const char *text = fs_table_text(table, shown->column, item);
    const size_t surplus = (size_t)fs_larger(0, (int64_t)strlen(text) - LONGEST_CELL + 1);
    snprintf(made.text, sizeof made.text, "%s", *text ? text + surplus : "-");
    fs_make_printable(made.text);
  } else {
    const double value = fs_table_number(table, shown->column, item);
    snprintf(made.text, sizeof made.text, "%.*g", shown->digits, isnan(value) ? FS_NAN : value);
  }
  return made;
}

static int measure_statuses(const fs_table *table, int *width) {
  int64_t statuses[FS_ROWS_IN_BLOCK];
  for (int64_t first = 0; first < table->items; first += FS_ROWS_IN_BLOCK) {
    const fs_range rows = {.first = first, .count = fs_smaller(FS_ROWS_IN_BLOCK, table->items - first)};
    FS_TRY(fs_dataset_read(&table->status->dataset, rows, FS_AS_INT64, statuses));
    for (int64_t row = 0; row < rows.count; row++) {
      const char *name = statuses[row] ? fermisolve_status_name((int)statuses[row]) : NULL;
      if (name) *width = (int)fs_larger(*width, characters_in(name));
    }
  }
  return 0;
}

/* A table too long to format twice gets room for any number. */
static int room_for_any_value(const fs_table *table, const fs_shown_column *shown) {
  const fs_strings *texts = &shown->column->array->texts;
  if (shown->column->kind == FS_SYSTEM_NUMBER) return snprintf(NULL, 0, "%lld", (long long)table->shape[0]);
  int64_t longest = shown->column->kind == FS_TEXT ? 1 : shown->digits + SIGN_POINT_AND_EXPONENT;
  for (int64_t i = 0; i < texts->count; i++) longest = fs_larger(longest, characters_in(texts->items[i]));
  return (int)fs_smaller(longest, LONGEST_CELL);
}

static int measure(fs_view *view) {
  const bool is_long = view->row_count > 16 * (int64_t)FS_ROWS_IN_BLOCK;
  fs_shown_column *const end = view->columns + view->column_count;
  for (fs_shown_column *shown = view->columns; shown < end; shown++) {
    shown->width = characters_in(heading_of(shown).text);
    if (is_long && shown->column->kind == FS_STATUS_NAME)
      FS_TRY(measure_statuses(view->table, &shown->width));
    else if (is_long)
      shown->width = (int)fs_larger(shown->width, room_for_any_value(view->table, shown));
  }
  for (int64_t row = 0; row < view->row_count && !is_long; row++) {
    int64_t item;
    FS_TRY(fs_view_seek(view, row, &item));
    for (fs_shown_column *shown = view->columns; shown < end; shown++)
      shown->width = (int)fs_larger(shown->width, characters_in(cell_of(view->table, shown, item).text));
  }
  return 0;
}

/* A text that is too long loses its middle, since names of runs differ at either end. */
static void print_text(const char *text, int width) {
  int surplus = characters_in(text) - width;
  const int kept_before = (width - 2) / 2;
  for (int place = -1; *text; text++) {
    place += !continues_character(*text);
    if (surplus <= 0 || place < kept_before || place >= kept_before + surplus + 2)
      putchar(*text);
    else if (place < kept_before + 2 && !continues_character(*text))
      putchar('.');
  }
}

static void print_cell(const fs_view *view, const fs_shown_column *shown, const char *text) {
  const int blanks = (int)fs_larger(0, shown->width - characters_in(text));
  if (!fs_holds_text(shown->column)) printf("%*s", blanks, "");
  print_text(text, shown->width);
  if (shown + 1 == view->columns + view->column_count)
    putchar('\n');
  else
    printf("%*s", GAP + (fs_holds_text(shown->column) ? blanks : 0), "");
}

static int print_rows(const fs_view *view) {
  const fs_shown_column *const end = view->columns + view->column_count;
  for (const fs_shown_column *shown = view->columns; shown < end; shown++)
    print_cell(view, shown, heading_of(shown).text);
  for (int64_t row = 0; row < view->row_count && !ferror(stdout); row++) {
    int64_t item;
    FS_TRY(fs_view_seek(view, row, &item));
    for (const fs_shown_column *shown = view->columns; shown < end; shown++)
      print_cell(view, shown, cell_of(view->table, shown, item).text);
  }
  return 0;
}

int fs_print_aligned(fs_view *view) {
  for (int64_t c = 0; c < view->column_count; c++) view->columns[c].digits = ALL_DIGITS;
  FS_TRY(measure(view));
  return print_rows(view);
}

static int screen_width(void) {
  const char *asked = getenv("COLUMNS");
  int64_t columns;
  struct winsize window;
  if (asked && !fs_parse_integer(asked, 1, INT32_MAX, &columns)) return (int)columns;
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col) return window.ws_col;
  return USUAL_SCREEN;
}

/* The conditions of growth need several columns, so theirs are "anneal" and an element's symbol. */
static const char *short_title_of(const fs_table_column *column) {
  if (strcmp(column->array->path, "sweep/anneal_temperature") == 0) return "anneal";
  return strstr(column->array->path, "/potentials") ? column->title + strlen("potential_") : NULL;
}

static void append(fs_view *view, const fs_table_column *column, int digits) {
  for (int64_t c = 0; c < view->column_count; c++)
    if (view->columns[c].column == column) return;
  if (column->kind == FS_SYSTEM_NUMBER) digits = ALL_DIGITS;
  view->columns[view->column_count++] =
      (fs_shown_column){.column = column, .digits = digits, .short_title = short_title_of(column)};
}

/* As the DFT program's Fermi level is for a Hamiltonian. */
static bool is_unknown_for_all(const fs_table_array *array) {
  if (array->varies != FS_EACH_SYSTEM || !array->values) return false;
  for (int64_t i = 0; i < array->dataset.count; i++)
    if (!isnan(array->values[i])) return false;
  return true;
}

/* Appends the column of that title, or those of the dataset with that path. */
static void append_named(fs_view *view, const char *name, int digits) {
  const fs_table *table = view->table;
  for (const fs_table_column *own = table->columns; own < table->columns + table->column_count; own++) {
    const bool has_path = strcmp(own->array->path, name) == 0 && own->kind != FS_SYSTEM_NUMBER;
    const bool has_title = !own->is_one_of_many && strcmp(own->title, name) == 0;
    if ((has_path || has_title) && !is_unknown_for_all(own->array)) append(view, own, digits);
  }
}

/* Names are often long paths. Formulas tell a few systems apart in less room, if they all differ. */
static bool has_telling_formulas(const fs_table *table) {
  const fs_table_column *column = fs_table_column_named(table, "formula");
  if (!column || table->shape[0] > FS_ROWS_IN_BLOCK) return false;
  const fs_strings *formulas = &column->array->texts;
  for (int64_t i = 0; i < formulas->count; i++)
    for (int64_t earlier = 0; earlier < i; earlier++)
      if (strcmp(formulas->items[i], formulas->items[earlier]) == 0) return false;
  return true;
}

static void append_system(fs_view *view) {
  const fs_table *table = view->table;
  const bool is_crowded = table->items > table->shape[0]; /* by a sweep's axes */
  if (table->shape[0] == 1) return;
  append_named(view, "system", FEW_DIGITS);
  append_named(view, is_crowded && has_telling_formulas(table) ? "formula" : "name", FEW_DIGITS);
}

static bool varies(const fs_table *table, const char *axis) {
  if (strcmp(axis, "sweep/kT") == 0 && fs_table_column_named(table, "temperature")) return false;
  for (const fs_table_array *array = table->arrays; array < table->arrays + table->array_count; array++)
    if (strcmp(array->path, axis) == 0) return array->dataset.count > 1;
  return false;
}

/* How many of the rows have a point with a name. A view of all rows counts each point once. */
static int64_t count_named_points(const fs_view *view, int64_t rows) {
  const fs_table_column *limit = fs_table_column_named(view->table, "limit");
  int64_t named = 0;
  for (int64_t row = 0; limit && limit->kind == FS_TEXT && row < rows; row++)
    if (*fs_table_text(view->table, limit, view->items ? view->items[row] : row)) named++;
  return named;
}

/* A point is told by its limit's name if each has one, or by its pressure, or else by its potentials. */
static void append_point(fs_view *view) {
  const fs_table *table = view->table;
  const int64_t points = table->shape[FS_EACH_POINT - FS_EACH_SYSTEM];
  const int64_t rows = view->items ? view->row_count : points;
  const int64_t named = count_named_points(view, rows);
  if (points == 1) return;
  if (named == rows || (view->items && named)) append_named(view, "sweep/labels", 0);
  if (named == rows || varies(table, "sweep/oxygen_pressure")) return;
  append_named(view, "sweep/potentials", FEW_DIGITS);
  append_named(view, "defects/potentials", FEW_DIGITS);
}

/* These are shown even if they do not fit. */
static void append_essentials(fs_view *view, const fs_table_column *wanted) {
  const bool has_defects = view->table->status->dataset.rank == 5;
  append_system(view);
  for (int i = 0; i < FS_COUNT_OF(axes); i++)
    if (varies(view->table, axes[i])) append_named(view, axes[i], FEW_DIGITS);
  append_point(view);
  append_named(view, "status", 0);
  append_named(view, has_defects ? "defects/fermi_level" : "mu", DIGITS_OF_A_LEVEL);
  if (wanted) append(view, wanted, FEW_DIGITS);
}

static int64_t width_of_first(const fs_view *view, int64_t count) {
  int64_t width = -GAP;
  for (int64_t c = 0; c < count; c++) width += view->columns[c].width + GAP;
  return width;
}

/* Texts give up room until the essential columns fit. None takes over two fifths of the screen. */
static void shorten_texts(fs_view *view, int64_t essentials, int screen) {
  enum { SHORTEST_TEXT = 10 };
  for (fs_shown_column *shown = view->columns; shown < view->columns + view->column_count; shown++) {
    if (shown->column->kind != FS_TEXT) continue;
    const int64_t room = shown->width + screen - width_of_first(view, essentials);
    const int64_t allowed = fs_larger(SHORTEST_TEXT, fs_smaller(room, (int64_t)screen * 2 / 5));
    shown->width = (int)fs_smaller(shown->width, allowed);
  }
}

int fs_print_fitted(fs_view *view, const fs_table_column *wanted) {
  const fs_table *table = view->table;
  const int screen = screen_width();
  append_essentials(view, wanted);
  const int64_t essentials = view->column_count;
  for (int i = 0; i < FS_COUNT_OF(results); i++)
    append_named(view, results[i], strstr(results[i], "energy") ? DIGITS_OF_A_LEVEL : FEW_DIGITS);
  for (int64_t c = 0; c < table->column_count; c++) append(view, &table->columns[c], DIGITS_OF_A_LEVEL);
  view->column_count = fs_smaller(view->column_count, essentials + screen / GAP);
  FS_TRY(measure(view));
  shorten_texts(view, essentials, screen);
  while (view->column_count > essentials && width_of_first(view, view->column_count) > screen)
    view->column_count--;
  FS_TRY(print_rows(view));
  fflush(stdout);
  if (view->column_count < table->column_count)
    fprintf(stderr, "note: %lld of %lld columns are shown; --all, --only LIST or --csv gives others\n",
            (long long)view->column_count, (long long)table->column_count);
  return 0;
}
