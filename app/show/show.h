/* Printing a report, for the show command and for the command that does all in one step. */
#ifndef FS_SHOW_H
#define FS_SHOW_H

#include "io/hdf5_support.h"

/* For fs_parse_options. */
#define FS_SHOW_OPTIONS                                                                                      \
  "csv", "all", "only=", "components", "highest=", "lowest=", "fe-v", "trace", "condtens", "phases"

/* It starts zeroed. */
typedef struct {
  bool csv, all, components;
  const char *only;    /* titles with commas between them, or NULL */
  const char *extreme; /* the column whose highest or lowest rows are wanted, or NULL */
  double sign;         /* 1 for the highest */
  const char *layout;  /* the option that names a table of another kind, or NULL */
} fs_show_request;

/* An fs_option_taker, whose settings are a request. */
int fs_take_show_option(void *settings, const char *name, const char *value);

int fs_show(hid_t report, const fs_show_request *request);

#endif
