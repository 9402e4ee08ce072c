/* Choosing among the files that one run leaves. */
#include "io/import/folder.h"
#include "io/import/formats.h"
#include <ctype.h>
#include <limits.h>

static const char *name_of(const char *path) {
  return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* ABINIT's other files, such as out_WFK.nc, repeat the levels of the GSR beside them. */
static bool is_other_abinit_file(const char *name) {
  const char *end = strstr(name, ".nc");
  if (!end || strstr(name, "GSR")) return false;
  const char *start = end;
  while (start > name && (isupper((unsigned char)start[-1]) || isdigit((unsigned char)start[-1]))) start--;
  return end - start >= 3 && isupper((unsigned char)*start) && start > name && start[-1] == '_';
}

/* A table counts only if its name says what it holds. What cannot be read counts by its name, so that it is
 * reported. A Hamiltonian never counts, since it needs a count of its own. */
const fs_format *fs_kind_in_folder(const char *path) {
  const char *name = name_of(path);
  const fs_format *format;
  const bool is_unreadable = fs_format_of(path, &format);
  if (is_unreadable) format = fs_format_named_like(path);
  if (!format || (format->program && strcmp(format->program, "Wannier90") == 0)) return NULL;
  if (is_unreadable) return format;
  if (!format->program) return strcasestr(name, "dos") && !strcasestr(name, "pdos") ? format : NULL;
  return strcmp(format->program, "ABINIT") == 0 && is_other_abinit_file(name) ? NULL : format;
}

/* A found file of a known kind. */
typedef struct {
  fs_found_file *file;
  const fs_format *format;  /* the file's, which stays here once that is cleared */
  size_t folder_length;     /* of its path, up to and with the last slash */
  char label[NAME_MAX + 1]; /* what its name says beyond its kind, such as ".relax2" */
} candidate;

static void cut_out(char *text, const char *part) {
  char *at = part ? strstr(text, part) : NULL;
  if (at) memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

static candidate candidate_of(fs_found_file *file) {
  static const char *const endings[] = {".gz", ".xz", ".bz2", ".xml", ".h5"};
  const char *name = name_of(file->path);
  candidate own = {.file = file, .format = file->format, .folder_length = (size_t)(name - file->path)};
  snprintf(own.label, sizeof own.label, "%s", name);
  cut_out(own.label, file->format->usual);
  for (int e = 0; e < FS_COUNT_OF(endings); e++) cut_out(own.label, endings[e]);
  return own;
}

static int by_folder(const void *first, const void *second) {
  const candidate *a = first;
  const candidate *b = second;
  if (a->folder_length != b->folder_length) return a->folder_length < b->folder_length ? -1 : 1;
  return strncmp(a->file->path, b->file->path, a->folder_length);
}

static int by_folder_and_rank(const void *first, const void *second) {
  const candidate *a = first;
  const candidate *b = second;
  int order = by_folder(a, b);
  if (!order) order = fs_format_rank(a->format) - fs_format_rank(b->format);
  return order ? order : strcmp(a->file->path, b->file->path);
}

static bool same_program(const candidate *a, const candidate *b) {
  return a->format->program && b->format->program && strcmp(a->format->program, b->format->program) == 0;
}

/* pw.x leaves its XML in OUTDIR/PREFIX.save, a copy as OUTDIR/PREFIX.xml, and its text beside OUTDIR or in
 * it. This drops the copy, and points the nearest texts at the XML, which is file number `number`. */
static void tie_espresso_files(const candidate *xml, int64_t number, const candidate *all, int64_t count) {
  const char *path = xml->file->path;
  const size_t ending = strlen(".save/");
  const bool saved =
      xml->folder_length > ending && strncmp(path + xml->folder_length - ending, ".save/", ending) == 0;
  candidate folder = *xml;
  bool has_text = false;
  for (int up = 0; up < (saved ? 3 : 1) && !has_text && folder.folder_length; up++) {
    const candidate *other = bsearch(&folder, all, (size_t)count, sizeof *all, by_folder);
    while (other && other > all && by_folder(other - 1, &folder) == 0) other--;
    for (; other && other < all + count && by_folder(other, &folder) == 0; other++) {
      if (other == xml || !same_program(other, xml)) continue;
      if (other->format != xml->format) {
        has_text = true;
        if (other->file->xml < 0) other->file->xml = number;
      } else if (up == 1 && strncmp(other->file->path, path, xml->folder_length - ending + 1) == 0) {
        other->file->format = NULL;
      }
    }
    do folder.folder_length--;
    while (folder.folder_length && path[folder.folder_length - 1] != '/');
  }
}

/* Within a folder, a DOS gives way to any run, and another file to a better one with the same label. */
static bool repeats(const candidate *file, const candidate *better) {
  if (!file->format->program) return better->format->program != NULL;
  if (!same_program(file, better) || !file->format->usual) return false;
  const bool is_dos = strcmp(file->format->usual, "DOSCAR") == 0;
  return strcmp(file->label, better->label) == 0 || (is_dos && better->format != file->format);
}

int fs_keep_one_for_each_run(fs_found_files *found) {
  candidate *all = fs_allocate(found->count, sizeof *all);
  int64_t count = 0;
  if (!all) return fs_out_of_memory("file names");
  for (int64_t i = 0; i < found->count; i++)
    if (found->files[i].format) all[count++] = candidate_of(&found->files[i]);
  qsort(all, (size_t)count, sizeof *all, by_folder_and_rank);

  const candidate *first_in_folder = all;
  for (const candidate *own = all; own < all + count; own++) {
    if (by_folder(first_in_folder, own) != 0) first_in_folder = own;
    for (const candidate *better = first_in_folder; better->format != own->format; better++)
      if (repeats(own, better)) own->file->format = NULL;
    /* Files of one kind repeat each other only as a packed copy, which sorts right after the plain one. */
    if (own > first_in_folder && repeats(own, own - 1)) own->file->format = NULL;
    if (own->format->usual && strcmp(own->format->usual, "data-file-schema") == 0)
      tie_espresso_files(own, own->file - found->files, all, count);
  }
  free(all);
  return 0;
}
