/* Warnings, gathered so that each kind is told once. */
#ifndef FS_WARNINGS_H
#define FS_WARNINGS_H

#include "io/hdf5_support.h"

typedef struct {
  char *kind;  /* what warnings must share to count as one */
  char *first; /* the first system's name, or NULL for a warning about the whole run */
  char *text;
  int64_t count;
  bool of_points; /* it counts a sweep's points, and not systems */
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

/* Adds a warning about `count` systems or sweep points, which is of one kind with those of the same text. */
void fs_warn_of_items(fs_warnings *warnings, const char *first_system, int64_t count, bool of_points,
                      const char *text);

void fs_warnings_merge(fs_warnings *into, const fs_warnings *other);

/* Prints those not printed yet, each after the label. */
void fs_warnings_print(fs_warnings *warnings, const char *label, FILE *out);

/* Appends the line that tells each. */
int fs_warnings_list(const fs_warnings *warnings, fs_strings *lines);

/* Writes /warnings, if there are any. */
int fs_warnings_write(hid_t file, const fs_warnings *warnings);

void fs_warnings_free(fs_warnings *warnings);

#endif
