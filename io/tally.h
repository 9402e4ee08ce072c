/* How many of a run's items have each status and each of the library's warnings. */
#ifndef FS_TALLY_H
#define FS_TALLY_H

#include "io/input.h"

enum { FS_STATUS_LIMIT = 32, FS_WARNING_LIMIT = 32 };

/* It starts zeroed. */
typedef struct {
  int64_t statuses[FS_STATUS_LIMIT];
  struct {
    int64_t count, first_item;
  } warnings[FS_WARNING_LIMIT];
} fs_tally;

/* Adds these items, given the library's columns "status" and "warnings". */
void fs_tally_add(fs_tally *tally, fs_range items, const int64_t *statuses, const int64_t *warnings);

void fs_tally_merge(fs_tally *into, const fs_tally *other);

/* The items that were refused. */
int64_t fs_tally_refused(const fs_tally *tally);

/* Adds each warning to the config's, with its count and its first system's name. */
void fs_tally_warn(const fs_tally *tally, const fs_input *input);

#endif
