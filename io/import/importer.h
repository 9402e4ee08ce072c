/* Importing files and folders, side by side on several threads, into one collection of systems. */
#ifndef FS_IMPORTER_H
#define FS_IMPORTER_H

#include "io/import/collection.h"
#include "io/import/folder.h"

/* What became of one file. */
typedef struct {
  fs_imported_file content;
  char *fault;    /* why it cannot be imported, or NULL */
  bool repeats;   /* it is pw.x's text of a run whose XML was read too */
  bool is_joined; /* it is a Hamiltonian's second spin, which the first file's content now has */
} fs_import_outcome;

/* Start from fs_default_importer. The caller may change the first group of fields. */
typedef struct {
  fs_import_options options;
  bool skip_bad, two_spins;
  fs_strings extra_runs;
  int threads;
  void (*progress)(int64_t done, int64_t files, double seconds); /* called now and then, or NULL */
  void (*skipped)(void *state, const char *line); /* these three are as in fermisolve_import_request */
  int (*poll)(void *state);
  void *state;

  fs_found_files files;
  fs_import_outcome *outcomes; /* one for each file */
  fs_collection collection;
  int64_t skipped_count;
  int64_t repeats; /* files in folders that were passed over for another of their run */
  fs_pool *pool;
} fs_importer;

/* An import that asks for nothing. */
fs_importer fs_default_importer(void);

/* Reads the files, and one file for each run under the folders, and writes them to an input file. Without
 * skip_bad, the first file that cannot be imported is an error. */
int fs_import(fs_importer *importer, const char *output, const char *const *paths, int64_t count);

/* To be called after an error too. */
void fs_importer_free(fs_importer *importer);

#endif
