/* The kinds of file that import reads. A new one needs a reader in a file of its own, and a row in formats.c.
 */
#ifndef FS_FORMATS_H
#define FS_FORMATS_H

#include "io/import/native.h"

/* Tells the kind from the content. *format is NULL for no known kind. */
int fs_format_of(const char *path, const fs_format **format);

/* For a file whose content cannot be read. */
const fs_format *fs_format_named_like(const char *path);

/* Of one run's files, that of the lowest rank tells most. */
int fs_format_rank(const fs_format *format);

/* "a vasprun.xml" and so on for a DFT program's own file, or else NULL. */
const char *fs_native_kind(const char *path);

/* Reads the file at `path` and offers what it holds. An error names the file. */
int fs_read_native(fs_reading *reading, const char *path);

#endif
