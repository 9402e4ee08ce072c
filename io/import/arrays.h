/* Reading the DFT programs' HDF5 files. */
#ifndef FS_ARRAYS_H
#define FS_ARRAYS_H

#include "io/import/native.h"

int fs_read_array(hid_t file, const char *path, fs_list *list);

/* Leaves *value alone if the dataset is absent and not `required`. */
int fs_read_scalar(hid_t file, const char *path, bool required, double *value);

/* Reads eigenvalues[spin, k, band], times `scale`, and the k-point weights. */
int fs_read_bands(hid_t file, const char *eigenvalues, const char *weights, double scale, fs_native *run);

/* Leaves the volume alone if the dataset of three vectors is absent. */
int fs_read_cell(hid_t file, const char *path, double scale, fs_native *run);

#endif
