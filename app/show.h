/* The show command's other layouts. */
#ifndef FS_SHOW_H
#define FS_SHOW_H

#include "io/dataset.h"

/* The report's results have this shape, with 1 for an axis that is absent. */
int fs_print_fe_v(hid_t report, const int64_t shape[3]);

/* As BoltzTraP2's .trace, or with `components` as its .condtens. `shape` has all five axes. */
int fs_print_boltztrap(hid_t report, const int64_t shape[5], bool components);

#endif
