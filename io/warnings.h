/* Warnings, gathered so that each kind is told once. */
#ifndef FS_WARNINGS_H
#define FS_WARNINGS_H

#include "io/hdf5_support.h"

typedef struct {
  char *kind, *first, *text;
  int64_t count;
  bool printed;
} fs_warning;

/* It starts zeroed. A warning for which memory is short is lost. */
typedef struct {
  fs_warning *items;
  int count;
} fs_warnings;

/* Warnings about systems are of one kind if they have one format, and the first one's words stand for all.
 * With a NULL system the warning is about the whole run. */
void fs_warn(fs_warnings *warnings, const char *system, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for warnings that are of one kind only if their whole text is the same. */
void fs_warn_by_text(fs_warnings *warnings, const char *system, const char *text);

void fs_warnings_merge(fs_warnings *into, const fs_warnings *other);

/* Prints those not printed yet, each after the label. */
void fs_warnings_print(fs_warnings *warnings, const char *label, FILE *out);

/* Writes /warnings, if there are any. */
int fs_warnings_write(hid_t file, const fs_warnings *warnings);

void fs_warnings_free(fs_warnings *warnings);

#endif
