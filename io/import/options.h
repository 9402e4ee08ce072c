/* The options of an import, by the names that the command line gives them. */
#ifndef FS_IMPORT_OPTIONS_H
#define FS_IMPORT_OPTIONS_H

#include "io/import/importer.h"

/* `value` is NULL for an option that takes none. */
int fs_set_import_option(fs_importer *importer, const char *name, const char *value);

#endif
