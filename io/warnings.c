#include "io/warnings.h"
#include <stdarg.h>

static void free_warning(const fs_warning *warning) {
  free(warning->kind);
  free(warning->first);
  free(warning->text);
}

/* Adds to the count of its kind, or keeps a copy. */
static void add(fs_warnings *warnings, fs_warning warning) {
  for (int i = 0; i < warnings->count; i++) {
    if (strcmp(warnings->items[i].kind, warning.kind) != 0) continue;
    warnings->items[i].count += warning.count;
    return;
  }
  fs_warning *items = realloc(warnings->items, (size_t)(warnings->count + 1) * sizeof *items);
  if (!items) return;
  warnings->items = items;
  warning.kind = strdup(warning.kind);
  warning.first = warning.first ? strdup(warning.first) : NULL;
  warning.text = strdup(warning.text);
  warning.printed = false;
  if (warning.kind && warning.text)
    items[warnings->count++] = warning;
  else
    free_warning(&warning);
}

void fs_warn(fs_warnings *warnings, const char *system, const char *format, ...) {
  char text[FS_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  add(warnings,
      (fs_warning){
          .kind = system ? (char *)format : text, .first = (char *)system, .text = text, .count = 1});
}

void fs_warn_of_items(fs_warnings *warnings, const char *first_system, int64_t count, bool of_points,
                      const char *text) {
  add(warnings, (fs_warning){.kind = (char *)text,
                             .first = (char *)first_system,
                             .text = (char *)text,
                             .count = count,
                             .of_points = of_points});
}

void fs_warnings_merge(fs_warnings *into, const fs_warnings *other) {
  for (int i = 0; i < other->count; i++) add(into, other->items[i]);
}

typedef struct {
  char text[2 * FS_MESSAGE_SIZE];
} warning_line;

static warning_line line_of(const fs_warning *warning) {
  warning_line line;
  const char *counted = warning->count == 1 ? "system," : "systems, the first,";
  if (warning->of_points) counted = warning->count == 1 ? "point, in system" : "points, the first in system";
  if (warning->first)
    snprintf(line.text, sizeof line.text, "%lld %s %.400s: %s", (long long)warning->count, counted,
             warning->first, warning->text);
  else
    snprintf(line.text, sizeof line.text, "%s", warning->text);
  fs_make_printable(line.text);
  return line;
}

void fs_warnings_print(fs_warnings *warnings, const char *label, FILE *out) {
  fflush(stdout);
  for (int i = 0; i < warnings->count; i++) {
    if (!warnings->items[i].printed) fprintf(out, "%s: %s\n", label, line_of(&warnings->items[i]).text);
    warnings->items[i].printed = true;
  }
}

int fs_warnings_list(const fs_warnings *warnings, fs_strings *lines) {
  for (int i = 0; i < warnings->count; i++) FS_TRY(fs_strings_add(lines, line_of(&warnings->items[i]).text));
  return 0;
}

int fs_warnings_write(hid_t file, const fs_warnings *warnings) {
  fs_strings lines = {0};
  int error = fs_warnings_list(warnings, &lines);
  if (!error && lines.count) error = fs_hdf5_write_strings(file, "warnings", lines.count, lines.items);
  fs_strings_free(&lines);
  return error;
}

void fs_warnings_free(fs_warnings *warnings) {
  for (int i = 0; i < warnings->count; i++) free_warning(&warnings->items[i]);
  free(warnings->items);
  *warnings = (fs_warnings){0};
}
