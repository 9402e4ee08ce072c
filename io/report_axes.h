/* A report's axes, as HDF5's dimension scales. */
#ifndef FS_REPORT_AXES_H
#define FS_REPORT_AXES_H

#include "io/fields.h"

enum { FS_SYSTEM_AXIS, FS_WIDTH_AXIS, FS_FILLING_AXIS, FS_ANNEAL_AXIS, FS_POINT_AXIS, FS_MOST_AXES };

/* A report without a sweep has the first axis only, and no scales. */
typedef struct {
  int rank;
  hsize_t shape[FS_MOST_AXES];
  hid_t scales[FS_MOST_AXES];
  hid_t of_last[FS_LAST_AXES]; /* the scales of the fields' last axes */
} fs_axes;

/* Writes the sweep's values and their scales. The axes are to be closed after an error too. */
int fs_write_axes(hid_t file, const fs_input *input, fs_axes *axes);
void fs_close_axes(const fs_axes *axes);

/* Attaches scales to the first `rank` axes of a dataset and to any last one. An absent dataset is no fault.
 */
void fs_attach_scales(hid_t file, const char *path, const fs_axes *axes, int rank, fs_last_axis last);

#endif
