#include "io/warnings.h"
#include "common.h"
#include <stdarg.h>

typedef struct {
  char text[2 * FS_MESSAGE_SIZE];
} line;

static void add(fs_warnings *warnings, const char *kind, const char *first, const char *text, int64_t count) {
  for (int i = 0; i < warnings->count; i++)
    if (strcmp(warnings->items[i].kind, kind) == 0) {
      warnings->items[i].count += count;
      return;
    }
  fs_warning *items = realloc(warnings->items, (size_t)(warnings->count + 1) * sizeof *items);
  if (!items) return;
  fs_warning added = {strdup(kind), first ? strdup(first) : NULL, strdup(text), count, false};
  warnings->items = items;
  if (added.kind && added.text) {
    items[warnings->count++] = added;
    return;
  }
  free(added.kind);
  free(added.first);
  free(added.text);
}

void fs_warn(fs_warnings *warnings, const char *system, const char *format, ...) {
  char text[FS_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  add(warnings, system ? format : text, system, text, 1);
}

void fs_warn_by_text(fs_warnings *warnings, const char *system, const char *text) {
  add(warnings, text, system, text, 1);
}

void fs_warnings_merge(fs_warnings *into, const fs_warnings *other) {
  for (int i = 0; i < other->count; i++)
    add(into, other->items[i].kind, other->items[i].first, other->items[i].text, other->items[i].count);
}

static line line_of(const fs_warning *warning) {
  line out;
  if (warning->first)
    snprintf(out.text, sizeof out.text, "%lld system%s, %.400s: %s", (long long)warning->count,
             warning->count == 1 ? "" : "s, the first", warning->first, warning->text);
  else
    snprintf(out.text, sizeof out.text, "%s", warning->text);
  fs_make_printable(out.text);
  return out;
}

void fs_warnings_print(fs_warnings *warnings, const char *label, FILE *out) {
  fflush(stdout);
  for (int i = 0; i < warnings->count; i++) {
    if (!warnings->items[i].printed) fprintf(out, "%s: %s\n", label, line_of(&warnings->items[i]).text);
    warnings->items[i].printed = true;
  }
}

void fs_warnings_free(fs_warnings *warnings) {
  for (int i = 0; i < warnings->count; i++) {
    free(warnings->items[i].kind);
    free(warnings->items[i].first);
    free(warnings->items[i].text);
  }
  free(warnings->items);
  *warnings = (fs_warnings){0};
}

int fs_warnings_write(hid_t file, const fs_warnings *warnings) {
  fs_strings lines = {0};
  int error = 0;
  for (int i = 0; i < warnings->count && !error; i++)
    error = fs_strings_add(&lines, line_of(&warnings->items[i]).text);
  if (!error && lines.count) error = fs_hdf5_write_strings(file, "warnings", lines.count, lines.items);
  fs_strings_free(&lines);
  return error;
}
