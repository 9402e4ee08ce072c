/* A report's datasets of results, which are called *fields*: which an input has, and how each comes from the
 * library's columns. */
#ifndef FS_FIELDS_H
#define FS_FIELDS_H

#include "io/input.h"

typedef enum {
  FS_AS_SOLVED,
  FS_IN_EV,
  FS_ABOVE_VBM, /* in eV from where the formation energies count, and stored once for each system */
  FS_DIVISIONS  /* of a mesh: integers, once for each system */
} fs_field_kind;

/* What a field's own last axis counts. */
typedef enum {
  FS_NO_LAST_AXIS,
  FS_OF_DEFECTS,
  FS_OF_STATES,
  FS_OF_ELEMENTS,
  FS_OF_AXES,
  FS_OF_ROWS, /* of a tensor, whose columns are one more axis */
  FS_OF_COLUMNS,
  FS_LAST_AXES
} fs_last_axis;

/* A dataset of 8-byte numbers. */
typedef struct {
  char name[32], unit[24];
  char column[32]; /* the library's */
  fs_field_kind kind;
  fs_last_axis last_axis;
  int entries; /* for each item: the length of the last axis, a tensor's 9, or 1 */
  int64_t at;  /* its place in the file */
} fs_field;

static inline bool fs_is_per_system(const fs_field *field) {
  return field->kind == FS_ABOVE_VBM || field->kind == FS_DIVISIONS;
}

enum { FS_MOST_FIELDS = 48 };

/* Where results lie in the file. It holds no pointers, so that ranks can share it. */
typedef struct {
  fs_field fields[FS_MOST_FIELDS];
  int field_count;
  int64_t status_at, occupations_at;
} fs_places;

/* The fields that an input's report has, with no places in the file yet. */
fs_places fs_choose_fields(const fs_input *input);

int64_t fs_field_bytes(const fs_input *input, const fs_field *field);

#endif
