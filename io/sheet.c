#include "io/sheet.h"
#include "common.h"
#include "io/import/source.h"
#include <csv.h>
#include <ctype.h>

/* Byte-order marks go, and typeset minus signs and blanks become plain ones. */
static void simplify(char *text) {
  static const struct {
    const char *typeset;
    char plain;
  } changes[] = {{"\ufeff", 0},   {"\u200b", 0},   {"\u2212", '-'}, {"\u2013", '-'},
                 {"\u00a0", ' '}, {"\u202f", ' '}, {"\r\n", '\n'},  {"\r", '\n'}};
  char *to = text;
  for (const char *from = text; *from;) {
    const bool may_change = *from == '\r' || *from & 0x80;
    char plain = *from;
    size_t length = 1;
    for (int i = 0; may_change && i < FS_COUNT_OF(changes); i++) {
      if (strncmp(from, changes[i].typeset, strlen(changes[i].typeset)) != 0) continue;
      plain = changes[i].plain;
      length = strlen(changes[i].typeset);
      break;
    }
    if (plain) *to++ = plain;
    from += length;
  }
  *to = 0;
}

/* In every language, an error is # and a word in capitals that ends in ! or ?. Only "not available" has other
 * forms. */
bool fs_is_spreadsheet_error(const char *text) {
  static const char *const not_available[] = {"#N/A", "#N/D", "#N/B", "#NV", "#I/T", "#\u041d/\u0414"};
  if (*text != '#') return false;
  const size_t length = strcspn(text, " \t\n;|,\"");
  for (int i = 0; i < FS_COUNT_OF(not_available); i++)
    if (length == strlen(not_available[i]) && strncmp(text, not_available[i], length) == 0) return true;
  for (size_t i = 1; i < length; i++)
    if (islower((unsigned char)text[i])) return false;
  return length > 3 && (text[length - 1] == '!' || text[length - 1] == '?');
}

static bool is_comment_line(const char *line) {
  line += strspn(line, " \t");
  return *line == '#' && !fs_is_spreadsheet_error(line);
}

/* The first separator that most lines with cells have between two of them. Commas come last, since they may
 * be decimal ones. */
static char choose_separator(const char *text) {
  static const char separators[] = ";\t|,";
  int64_t lines = 0;
  int64_t lines_with[sizeof separators] = {0};
  for (const char *next = text; *next;) {
    const char *line = next + strspn(next, " \t");
    const char *end = line + strcspn(line, "\n");
    next = *end ? end + 1 : end;
    if (is_comment_line(line) || line + strspn(line, " \t;|,") >= end) continue;
    const char *comment = memmem(line, (size_t)(end - line), " # ", 3);
    if (comment) end = comment;
    while (isblank((unsigned char)end[-1])) end--;
    lines++;
    for (int i = 0; separators[i]; i++)
      if (memchr(line, separators[i], (size_t)(end - line))) lines_with[i]++;
  }
  int64_t most = 0;
  for (int i = 0; separators[i]; i++) most = fs_larger(most, lines_with[i]);
  for (int i = 0; separators[i]; i++) {
    const bool in_most_lines = 2 * lines_with[i] > lines;
    const bool commonest = lines_with[i] == most && most > 1 && 3 * most >= lines;
    if (in_most_lines || commonest) return separators[i];
  }
  return ' ';
}

/* Whether what follows a # still has cells of numbers, as in the row "V_O, run #3, -1". */
static bool numbers_follow(const char *text, char separator) {
  while (separator != ' ' && strchr(text, separator)) {
    text = strchr(text, separator) + 1;
    char cell[64];
    snprintf(cell, sizeof cell, "%.*s", (int)strcspn(text, (char[]){separator, 0}), text);
    if (fs_cell_is_number(fs_trim(cell))) return true;
  }
  return false;
}

/* A comment at the end of a row starts with a # that begins a word, outside quotes. */
static void cut_trailing_comment(char *line, char separator) {
  bool quoted = false;
  for (char *at = line; *at; at++) {
    if (*at == '"') quoted = !quoted;
    if (*at != '#' || quoted || at == line) continue;
    const bool begins_word = isblank((unsigned char)at[-1]) || at[-1] == separator;
    if (begins_word && !fs_is_spreadsheet_error(at) && !numbers_follow(at, separator)) {
      *at = 0;
      return;
    }
  }
}

/* What libcsv's callbacks build. */
typedef struct {
  fs_sheet *sheet;
  fs_row_of_cells row; /* its line is 0 between rows */
  int64_t cells;       /* of all rows */
  int error;
} builder;

static void take_cell(void *cell, size_t length, void *context) {
  builder *build = context;
  const char *text = length ? fs_trim(cell) : "";
  if (build->error || (!*text && build->sheet->separator == ' ')) return;
  build->cells++;
  if (build->cells > FS_MAX_SHEET_CELLS)
    build->error = fs_refuse("a table may have at most %d cells", FS_MAX_SHEET_CELLS);
  else
    build->error = fs_strings_add(&build->row.cells, text);
}

/* The sheet takes over the row's cells, unless there is an error. */
static int keep_row(fs_sheet *sheet, fs_row_of_cells row) {
  if (sheet->count == FS_MAX_SHEET_ROWS)
    return fs_refuse("a table may have at most %d rows", FS_MAX_SHEET_ROWS);
  fs_row_of_cells *rows = fs_with_room(sheet->rows, sheet->count, sizeof *rows);
  if (!rows) return fs_out_of_memory("a table");
  if (is_comment_line(row.cells.items[0])) row.comment = true; /* a spreadsheet has put quotes around it */
  sheet->rows = rows;
  sheet->rows[sheet->count++] = row;
  return 0;
}

static void take_row(int ending, void *context) {
  builder *build = context;
  fs_strings *cells = &build->row.cells;
  (void)ending;
  while (cells->count && !*cells->items[cells->count - 1]) {
    cells->count--;
    free(cells->items[cells->count]);
  }
  if (cells->count && !build->error) build->error = keep_row(build->sheet, build->row);
  if (!cells->count || build->error) fs_strings_free(cells);
  build->row = (fs_row_of_cells){0};
}

/* Begins a row, and returns the part of its first line that holds cells. */
static char *begin_row(builder *build, char *line, long number) {
  build->row = (fs_row_of_cells){.line = number, .comment = is_comment_line(line)};
  if (build->row.comment) return line + strspn(line, " \t#");
  cut_trailing_comment(line, build->sheet->separator);
  return line;
}

/* libcsv gets one line at a time, so that each row knows its own. A quoted cell may span lines, but quotes in
 * a comment mean nothing. */
static int parse_lines(struct csv_parser *parser, builder *build, char *text) {
  for (long number = 1; text; number++) {
    char *line = strsep(&text, "\n");
    if (!build->row.line) line = begin_row(build, line, number);
    for (char *at = line; *at; at++)
      if ((build->row.comment && *at == '"') || (build->sheet->separator == ' ' && *at == '\t')) *at = ' ';
    const size_t length = strlen(line);
    if (csv_parse(parser, line, length, take_cell, take_row, build) != length ||
        csv_parse(parser, "\n", 1, take_cell, take_row, build) != 1)
      return fs_out_of_memory("a table");
    FS_TRY(build->error);
  }
  return build->row.line ? fs_refuse("line %ld: a quote is not closed", build->row.line) : 0;
}

int fs_sheet_parse(fs_sheet *sheet, char *text, size_t size) {
  if (size > FS_MAX_SHEET_BYTES)
    return fs_refuse("a table may have at most %d MiB", FS_MAX_SHEET_BYTES >> 20);
  if (memchr(text, 0, size)) return fs_refuse("it is binary or UTF-16; save the table as CSV in UTF-8");
  simplify(text);
  sheet->separator = choose_separator(text);

  struct csv_parser parser;
  builder build = {.sheet = sheet};
  csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL);
  csv_set_delim(&parser, (unsigned char)sheet->separator);
  const int error = parse_lines(&parser, &build, text);
  csv_free(&parser);
  fs_strings_free(&build.row.cells);
  return error;
}

int fs_sheet_read(fs_sheet *sheet, const char *path) {
  fs_source source;
  int error = fs_source_open(&source, path);
  if (!error) error = fs_source_whole(&source, FS_MAX_SHEET_BYTES, 0);
  if (!error) error = fs_sheet_parse(sheet, source.data, source.end);
  fs_source_close(&source);
  return error;
}

void fs_sheet_free(fs_sheet *sheet) {
  for (int64_t r = 0; r < sheet->count; r++) fs_strings_free(&sheet->rows[r].cells);
  free(sheet->rows);
  *sheet = (fs_sheet){0};
}

/* Returns whether the cell is a finite number. *mark is its decimal mark, or 0. */
static bool read_number(const char *cell, double *value, char *mark) {
  char text[64];
  if (snprintf(text, sizeof text, "%s", cell) >= (int)sizeof text) return false;
  char *place = strpbrk(text, ".,");
  *mark = 0;
  if (place) {
    *mark = *place;
    *place = '.';
  }
  return !strchr(text, ',') && fs_parse_number(text, value) == 0 && isfinite(*value);
}

bool fs_cell_is_number(const char *cell) {
  double value;
  char mark;
  return *cell && read_number(cell, &value, &mark);
}

static const char *mark_name(char mark) {
  return mark == ',' ? "comma" : "point";
}

int fs_sheet_number(fs_sheet *sheet, const char *cell, double *value) {
  char mark;
  if (!*cell) return fs_refuse("a number is missing");
  if (fs_is_spreadsheet_error(cell))
    return fs_refuse("\"%.40s\" is a spreadsheet's error; mend the formula, or delete the row", cell);
  if (!read_number(cell, value, &mark)) return fs_refuse("\"%.40s\" is not a finite number", cell);
  if (mark && sheet->decimal_mark && mark != sheet->decimal_mark)
    return fs_refuse("\"%.40s\" has a %s where earlier numbers have a %s; use one decimal mark, and no "
                     "thousands separator",
                     cell, mark_name(mark), mark_name(sheet->decimal_mark));
  if (mark) sheet->decimal_mark = mark;
  return 0;
}

fs_column_census fs_sheet_census(const fs_sheet *sheet, int64_t first_row, int64_t column) {
  fs_column_census census = {.counts_rows = true};
  double first = 0;
  for (const fs_row_of_cells *row = sheet->rows + first_row; row < sheet->rows + sheet->count; row++) {
    if (row->comment) continue;
    const char *cell = fs_cell(row, column);
    double value = FS_NAN;
    char mark;
    if ((*cell && read_number(cell, &value, &mark)) || fs_is_spreadsheet_error(cell))
      census.numbers++;
    else if (*cell)
      census.texts++;
    if (census.rows == 0) first = value;
    if ((first != 0 && first != 1) || value != first + (double)census.rows) census.counts_rows = false;
    census.rows++;
  }
  return census;
}
