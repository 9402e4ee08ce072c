#include "io/sheet.h"
#include "common.h"
#include "io/import/source.h"
#include <csv.h>
#include <ctype.h>

/* Byte-order marks go, and typeset minus signs and blanks become plain ones. */
static void simplify(char *text) {
  static const char *const changes[][2] = {{"\ufeff", ""},  {"\u200b", ""},  {"\u2212", "-"}, {"\u2013", "-"},
                                           {"\u00a0", " "}, {"\u202f", " "}, {"\r\n", "\n"},  {"\r", "\n"}};
  char *to = text;
  for (const char *from = text; *from;) {
    int i = *from == '\r' || *from & 0x80 ? 0 : FS_COUNT_OF(changes);
    while (i < FS_COUNT_OF(changes) && strncmp(from, changes[i][0], strlen(changes[i][0])) != 0) i++;
    if (i == FS_COUNT_OF(changes)) {
      *to++ = *from++;
      continue;
    }
    if (*changes[i][1]) *to++ = *changes[i][1];
    from += strlen(changes[i][0]);
  }
  *to = 0;
}

/* The first separator that most lines with cells have between two of them. Commas come last, since they may
 * be decimal ones. */
static char choose_separator(const char *text) {
  static const char separators[] = ";\t|,";
  int64_t lines = 0, holding[sizeof separators] = {0}, most = 0;
  for (const char *line = text, *end; *line; line = end + (*end != 0)) {
    end = line + strcspn(line, "\n");
    line += strspn(line, " \t");
    if (*line == '#' || line + strspn(line, " \t;|,") >= end) continue;
    const char *last = end;
    while (isblank((unsigned char)last[-1])) last--;
    lines++;
    for (int i = 0; separators[i]; i++)
      holding[i] += memchr(line, separators[i], (size_t)(last - line)) != NULL;
  }
  for (int i = 0; separators[i]; i++) most = fs_larger(most, holding[i]);
  for (int i = 0; separators[i]; i++)
    if (2 * holding[i] > lines || (holding[i] == most && most > 1 && 3 * most >= lines)) return separators[i];
  return ' ';
}

typedef struct {
  fs_sheet *sheet;
  fs_row_of_cells row;
  bool skip_empty;
  int error;
} builder;

static void take_cell(void *cell, size_t length, void *context) {
  builder *b = context;
  char *text = length ? fs_trim(cell) : "";
  if (!b->error && (*text || !b->skip_empty)) b->error = fs_strings_add(&b->row.cells, text);
}

static void take_row(int ending, void *context) {
  builder *b = context;
  fs_sheet *sheet = b->sheet;
  fs_strings *cells = &b->row.cells;
  (void)ending;
  while (cells->count && !*cells->items[cells->count - 1]) free(cells->items[--cells->count]);
  fs_row_of_cells *rows =
      cells->count && !b->error ? fs_with_room(sheet->rows, sheet->count, sizeof *rows) : NULL;
  if (cells->count && !rows) b->error = fs_out_of_memory("a table");
  if (rows) b->row.comment |= **cells->items == '#';
  if (rows)
    (sheet->rows = rows)[sheet->count++] = b->row;
  else
    fs_strings_free(cells);
  b->row = (fs_row_of_cells){0};
}

/* libcsv gets one line at a time, so that each row knows its own. Quotes in a comment mean nothing. */
static int parse_lines(struct csv_parser *parser, builder *b, char *text) {
  long number = 0;
  for (char *line; (line = strsep(&text, "\n"));) {
    number++;
    if (!b->row.line) {
      b->row = (fs_row_of_cells){.line = number, .comment = line[strspn(line, " \t")] == '#'};
      if (b->row.comment) line += strspn(line, " \t#");
    }
    for (char *c = line; *c; c++)
      if ((b->row.comment && *c == '"') || (b->skip_empty && *c == '\t')) *c = ' ';
    size_t length = strlen(line);
    if (csv_parse(parser, line, length, take_cell, take_row, b) != length ||
        csv_parse(parser, "\n", 1, take_cell, take_row, b) != 1)
      return fs_out_of_memory("a table");
    FS_TRY(b->error);
  }
  return b->row.line ? fs_refuse("line %ld: a quote is not closed", b->row.line) : 0;
}

int fs_sheet_parse(fs_sheet *sheet, char *text, size_t size) {
  struct csv_parser parser;
  if (size > FS_MAX_SHEET_BYTES)
    return fs_refuse("a table may have at most %d MiB", FS_MAX_SHEET_BYTES >> 20);
  if (memchr(text, 0, size)) return fs_refuse("it is binary or UTF-16; save the table as CSV in UTF-8");
  simplify(text);
  const char separator = sheet->separator = choose_separator(text);
  builder b = {.sheet = sheet, .skip_empty = separator == ' '};
  csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL);
  csv_set_delim(&parser, (unsigned char)separator);
  int error = parse_lines(&parser, &b, text);
  csv_free(&parser);
  fs_strings_free(&b.row.cells);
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

int fs_sheet_number(fs_sheet *sheet, const char *cell, double *value) {
  char text[64];
  bool fits = snprintf(text, sizeof text, "%s", cell) < (int)sizeof text;
  char *mark = strpbrk(text, ".,"), used = (char)(mark ? *mark : 0);
  if (mark) *mark = '.';
  if (!*cell) return fs_refuse("a number is missing");
  if (!fits || strchr(text, ',') || fs_parse_number(text, value) || !isfinite(*value))
    return fs_refuse("\"%.40s\" is not a finite number", cell);
  if (used && sheet->decimal_mark && used != sheet->decimal_mark)
    return fs_refuse("\"%.40s\" has a %s where earlier numbers have a %s; use one decimal mark, and no "
                     "thousands separator",
                     cell, used == ',' ? "comma" : "point", used == ',' ? "point" : "comma");
  if (used) sheet->decimal_mark = used;
  return 0;
}
