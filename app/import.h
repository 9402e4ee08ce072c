/* What the import command shares with the command that does all in one step. */
#ifndef FS_IMPORT_COMMAND_H
#define FS_IMPORT_COMMAND_H

#include "io/import/options.h"

/* For fs_parse_options. fs_set_import_option takes each. */
#define FS_IMPORT_OPTIONS                                                                                    \
  "smearing=", "order=", "kT=", "temperature=", "skip-bad", "steps", "any-kpoints", "spinors=", "threads=",  \
      "fermi=", "electrons=", "volume=", "area=", "columns=", "unit=", "with=", "two-spins"

/* Imports, and tells of skipped files. Its notes go to `notes`, and its warnings into the output file. */
int fs_import_and_tell(fs_importer *importer, const char *output, char **paths, int count, FILE *notes);

/* FS_SOME_REFUSED, with a message, if files were skipped. */
int fs_check_none_skipped(const fs_importer *importer);

#endif
