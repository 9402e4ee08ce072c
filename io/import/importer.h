/* Importing files and folders, side by side on several threads, into one collection of systems. */
#ifndef FS_IMPORTER_H
#define FS_IMPORTER_H

#include "io/import/collection.h"
#include "io/import/folder.h"

/* What became of one file. */
typedef struct {
  fs_imported_file content;
  char *fault;  /* why it cannot be imported, or NULL */
  bool repeats; /* it is pw.x's text of a run whose XML was read too */
} fs_import_outcome;

/* The caller sets the first group of fields and zeroes the rest. */
typedef struct {
  fs_import_options options;
  bool skip_bad;
  int threads;
  void (*progress)(int64_t done, int64_t files, double seconds); /* called now and then, or NULL */

  fs_found_files files;
  fs_import_outcome *outcomes; /* one for each file */
  fs_collection collection;
  fs_strings skipped; /* with skip_bad, each file that cannot be imported and the reason */
  int64_t repeats;    /* files in folders that were passed over for another of their run */
  fs_pool *pool;
} fs_importer;

/* The options of an import that asks for nothing. */
fs_import_options fs_default_import_options(void);

/* Adds a file, or one file for each run under a folder. Nothing but their kind is read yet. */
int fs_importer_add(fs_importer *importer, const char *path);

/* Reads all files into importer->collection. Without skip_bad, the first file that cannot be imported is an
 * error. */
int fs_importer_read(fs_importer *importer);

/* To be called after an error too. */
void fs_importer_free(fs_importer *importer);

#endif
