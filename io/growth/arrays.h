/* Growth conditions as the arrays that a report keeps under /sweep, and that fermisolve_input_array gives. */
#ifndef FS_GROWTH_ARRAYS_H
#define FS_GROWTH_ARRAYS_H

#include "io/growth/conditions.h"

/* An array of numbers, which is made some rows at a time, since a grid is far larger than its description. */
typedef struct {
  const char *path, *unit;
  bool is_truth; /* it holds only 0 and 1 */
  int rank;      /* 0 if the conditions have no such array */
  hsize_t shape[2];
  void (*fill)(const fs_conditions *conditions, fs_range rows, double *values);
} fs_condition_array;

enum { FS_CONDITION_ARRAYS = 4 };

fs_condition_array fs_describe_condition_array(const fs_conditions *conditions, int number);

/* Each appends texts: a label for every point, which is empty except at corners; and one for every corner. */
int fs_list_point_labels(const fs_conditions *conditions, fs_strings *labels);
int fs_list_corner_labels(const fs_conditions *conditions, fs_strings *labels);

int fs_write_conditions(hid_t file, const fs_conditions *conditions);

#endif
