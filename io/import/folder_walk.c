/* Listing a folder's files, each once however many links lead to it. */
#include "io/import/folder.h"
#include "io/import/formats.h"
#include <errno.h>
#include <fts.h>
#include <search.h>
#include <sys/stat.h>

int fs_found_files_add(fs_found_files *found, const char *path) {
  fs_found_file *files = fs_with_room(found->files, found->count, sizeof *files);
  if (!files) return fs_out_of_memory("file names");
  found->files = files;
  files[found->count] = (fs_found_file){.path = strdup(path), .format = NULL, .xml = -1};
  if (!files[found->count].path) return fs_out_of_memory("file names");
  found->count++;
  return 0;
}

void fs_found_files_free(fs_found_files *found) {
  for (int64_t i = 0; i < found->count; i++) free(found->files[i].path);
  free(found->files);
  *found = (fs_found_files){0};
}

typedef struct {
  fs_found_files *found;
  fs_warnings *warnings;
  void *seen;       /* a search tree of identities */
  fs_strings links; /* to follow once every file has had the chance to be met under its own name */
} walk;

typedef struct {
  dev_t device;
  ino_t inode;
} identity;

static int by_identity(const void *first, const void *second) {
  const identity *a = first;
  const identity *b = second;
  if (a->device != b->device) return a->device < b->device ? -1 : 1;
  return (a->inode > b->inode) - (a->inode < b->inode);
}

/* Notes a file or a folder. *is_new is whether it had not been met before. */
static int meet(walk *w, const struct stat *status, bool *is_new) {
  identity *own = malloc(sizeof *own);
  if (!own) return fs_out_of_memory("file names");
  *own = (identity){.device = status->st_dev, .inode = status->st_ino};
  identity **kept = tsearch(own, &w->seen, by_identity);
  *is_new = kept && *kept == own;
  if (!*is_new) free(own);
  return kept ? 0 : fs_out_of_memory("file names"); // NOLINT(clang-analyzer-unix.Malloc): the tree holds it
}

/* Runs often keep dead links to a POTCAR or a WAVECAR, which do not matter. A name in lower case without an
 * ending, or with a number for one, may have been a run's folder. */
static void warn_of_dead_link(const walk *w, const FTSENT *entry) {
  const char *name = strrchr(entry->fts_path, '/') ? strrchr(entry->fts_path, '/') + 1 : entry->fts_path;
  const char *ending = strrchr(name, '.');
  const bool like_folder =
      strpbrk(name, "abcdefghijklmnopqrstuvwxyz0123456789") &&
      (!ending || !ending[1 + strspn(ending + 1, "0123456789")] || strcmp(ending, ".save") == 0);
  if (like_folder || fs_format_named_like(name) || (ending && strcmp(ending, ".out") == 0))
    fs_warn(w->warnings, entry->fts_path,
            "this link leads nowhere, so a run may be missing; mend it or remove it");
}

static int visit(walk *w, FTS *tree, FTSENT *entry) {
  bool is_new = false;
  if (entry->fts_level > 0 && *entry->fts_name == '.') {
    fts_set(tree, entry, FTS_SKIP);
    return 0;
  }
  switch (entry->fts_info) {
  case FTS_D:
    FS_TRY(meet(w, entry->fts_statp, &is_new));
    if (!is_new) fts_set(tree, entry, FTS_SKIP);
    break;
  case FTS_F:
    FS_TRY(meet(w, entry->fts_statp, &is_new));
    if (is_new) FS_TRY(fs_found_files_add(w->found, entry->fts_path));
    break;
  case FTS_SL: return fs_strings_add(&w->links, entry->fts_path);
  case FTS_SLNONE: warn_of_dead_link(w, entry); break;
  case FTS_DNR:
    fs_warn(w->warnings, NULL, "folder %s is left out: %s; check its permissions", entry->fts_path,
            strerror(entry->fts_errno));
    break;
  default: break;
  }
  return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Follows `start` if it is a link, and no link below it. */
static int walk_from(walk *w, const char *start) {
  char *starts[] = {(char *)start, NULL};
  FTS *tree = fts_open(starts, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
  if (!tree) return fs_refuse("cannot read folder %s: %s", start, strerror(errno));
  int error = 0;
  for (FTSENT *entry = fts_read(tree); entry && !error; entry = fts_read(tree)) error = visit(w, tree, entry);
  fts_close(tree);
  return error;
}

/* Name by name along the paths, so that a folder's files stay together. */
static int by_path(const void *first, const void *second) {
  const unsigned char *a = (const unsigned char *)((const fs_found_file *)first)->path;
  const unsigned char *b = (const unsigned char *)((const fs_found_file *)second)->path;
  while (*a && *a == *b) {
    a++;
    b++;
  }
  return (*a == '/' ? 1 : *a) - (*b == '/' ? 1 : *b);
}

int fs_list_folder(const char *folder, fs_found_files *found, fs_warnings *warnings) {
  walk w = {.found = found, .warnings = warnings};
  int error = walk_from(&w, folder);
  for (int64_t i = 0; i < w.links.count && !error; i++) error = walk_from(&w, w.links.items[i]);
  if (found->count) qsort(found->files, (size_t)found->count, sizeof *found->files, by_path);
  tdestroy(w.seen, free);
  fs_strings_free(&w.links);
  return error;
}
