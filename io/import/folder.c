#include "io/import/folder.h"
#include "io/import/formats.h"
#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <limits.h>

static int by_name(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

int fs_list_folder(const char *folder, fs_strings *paths, fs_warnings *warnings) {
  FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
  int error = tree ? 0 : fs_refuse("cannot read folder %s: %s", folder, strerror(errno));
  for (FTSENT *entry; !error && (entry = fts_read(tree));) {
    if (entry->fts_level > 0 && *entry->fts_name == '.')
      fts_set(tree, entry, FTS_SKIP);
    else if (entry->fts_info == FTS_F)
      error = fs_strings_add(paths, entry->fts_path);
    else if (entry->fts_info == FTS_DNR)
      fs_warn(warnings, NULL, "folder %s is left out: %s; check its permissions", entry->fts_path,
              strerror(entry->fts_errno));
  }
  if (tree) fts_close(tree);
  return error;
}

static const char *name_of(const char *path) {
  return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* ABINIT's other files, such as _WFK.nc, repeat the levels of the GSR beside them. */
static bool is_other_abinit_file(const char *name) {
  const char *end = strstr(name, ".nc"), *start = end;
  while (start && start > name && (isupper((unsigned char)start[-1]) || isdigit((unsigned char)start[-1])))
    start--;
  return end && end - start >= 3 && isupper((unsigned char)*start) && start > name && start[-1] == '_' &&
         !strstr(name, "GSR");
}

/* A table counts only if its name says what it holds. What cannot be read counts by its name, so that it is
 * reported. */
const fs_format *fs_kind_in_folder(const char *path) {
  const char *name = name_of(path);
  const fs_format *format;
  if (fs_format_of(path, &format)) return fs_format_named_like(path);
  if (format && !format->program) return strcasestr(name, "dos") && !strcasestr(name, "pdos") ? format : NULL;
  return format && strcmp(format->program, "ABINIT") == 0 && is_other_abinit_file(name) ? NULL : format;
}

typedef struct {
  const char *path;
  size_t folder_length;
  char label[NAME_MAX + 1]; /* what the name says beyond its kind, such as ".relax2" */
  const fs_format *format, **kind;
} found_file;

static void cut_out(char *text, const char *part) {
  char *at = part ? strstr(text, part) : NULL;
  if (at) memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

static int by_folder(const void *a, const void *b) {
  const found_file *left = a, *right = b;
  if (left->folder_length != right->folder_length) return left->folder_length < right->folder_length ? -1 : 1;
  return strncmp(left->path, right->path, left->folder_length);
}

static int by_folder_and_rank(const void *a, const void *b) {
  const found_file *left = a, *right = b;
  int order = by_folder(a, b);
  if (!order) order = fs_format_rank(left->format) - fs_format_rank(right->format);
  return order ? order : strcmp(left->path, right->path);
}

static bool same_program(const found_file *a, const found_file *b) {
  return a->format->program && b->format->program && strcmp(a->format->program, b->format->program) == 0;
}

/* pw.x leaves its XML in OUTDIR/PREFIX.save, a copy as OUTDIR/PREFIX.xml, and its text beside OUTDIR or in
 * it. */
static void drop_espresso_copies(const found_file *xml, const found_file *files, int64_t count) {
  found_file above = *xml;
  const bool saved = xml->folder_length > 6 && strncmp(xml->path + xml->folder_length - 6, ".save/", 6) == 0;
  for (int up = 0, has_text = false; up < (saved ? 3 : 1) && !has_text && above.folder_length; up++) {
    const found_file *at = bsearch(&above, files, (size_t)count, sizeof *files, by_folder);
    while (at && at > files && by_folder(at - 1, &above) == 0) at--;
    for (; at && at < files + count && by_folder(at, &above) == 0; at++) {
      if (at == xml || !same_program(at, xml)) continue;
      bool copy = up == 1 && strncmp(at->path, xml->path, xml->folder_length - 5) == 0;
      has_text |= at->format != xml->format;
      if (at->format != xml->format || copy) *at->kind = NULL;
    }
    do above.folder_length--;
    while (above.folder_length && above.path[above.folder_length - 1] != '/');
  }
}

/* Within a folder, a DOS gives way to any run, and another file to a better one with the same label. */
static bool repeats(const found_file *file, const found_file *better) {
  if (!file->format->program) return better->format->program;
  if (!same_program(file, better) || !file->format->usual) return false;
  return strcmp(file->label, better->label) == 0 ||
         (strcmp(file->format->usual, "DOSCAR") == 0 && better->format != file->format);
}

int fs_keep_one_for_each_run(const fs_strings *paths, const fs_format **kinds) {
  static const char *const endings[] = {".gz", ".xz", ".bz2", ".xml", ".h5"};
  int64_t count = 0;
  for (int64_t i = 0; i < paths->count; i++) count += kinds[i] != NULL;
  found_file *files = fs_allocate(count, sizeof *files), *file = files;
  if (!files) return fs_out_of_memory("file names");
  for (int64_t i = 0; i < paths->count; i++) {
    if (!kinds[i]) continue;
    *file = (found_file){paths->items[i], (size_t)(name_of(paths->items[i]) - paths->items[i]), "", kinds[i],
                         &kinds[i]};
    snprintf(file->label, sizeof file->label, "%s", name_of(file->path));
    cut_out(file->label, kinds[i]->usual);
    for (int e = 0; e < FS_COUNT_OF(endings); e++) cut_out(file->label, endings[e]);
    file++;
  }
  qsort(files, (size_t)count, sizeof *files, by_folder_and_rank);
  for (int64_t i = 0, first = 0; i < count; i++) {
    if (by_folder(&files[first], &files[i])) first = i;
    /* Files of one kind repeat each other only as a packed copy, which sorts right after the plain one. */
    for (int64_t j = first; j < i && files[j].format != files[i].format; j++)
      if (repeats(&files[i], &files[j])) *files[i].kind = NULL;
    if (i > first && repeats(&files[i], &files[i - 1])) *files[i].kind = NULL;
    if (files[i].format->usual && strcmp(files[i].format->usual, "data-file-schema") == 0)
      drop_espresso_copies(&files[i], files, count);
  }
  free(files);
  return 0;
}
