/* Reading a netCDF file of any version. Hold HDF5's lock throughout, since netCDF too serves one thread at a
 * time. */
#ifndef FS_NETCDF_H
#define FS_NETCDF_H

#include "io/import/source.h"

int fs_netcdf_open(fs_source *source, int *file);
void fs_netcdf_close(int file);

/* 0 if there is no such dimension. */
int64_t fs_netcdf_length(int file, const char *dimension);

/* Fills an empty list, and leaves it empty if there is no such variable. `shape` is NULL, or gets the last
 * three axes. */
int fs_netcdf_list(int file, const char *variable, fs_list *list, int64_t shape[3]);

/* Leaves the values alone unless the variable is there, and has that many that were written. */
int fs_netcdf_numbers(int file, const char *variable, double *values, int64_t count);

/* Leaves the text empty if there is no such variable, or it does not fit. */
void fs_netcdf_text(int file, const char *variable, char *text, size_t size);

#endif
