/* Small helpers over HDF5's serial API. */
#ifndef FS_HDF5_SUPPORT_H
#define FS_HDF5_SUPPORT_H

#include "common.h"
#include "io/text.h"
#include <hdf5.h>
#include <stdbool.h>

/* The newest formats. An input is written as version 1 unless it needs more. */
enum { FS_INPUT_VERSION = 3, FS_REPORT_VERSION = 1 };

/* HDF5 serves one thread at a time. Threads that may run beside others hold this around their calls. It
 * nests. */
void fs_hdf5_lock(void);
void fs_hdf5_unlock(void);

/* For a program of ours to call first. It keeps HDF5 from printing, and from locking files whatever the
 * environment says, since that fails on NFS and Lustre and against our own locks. */
void fs_hdf5_start(void);

/* The innermost reason for this thread's last HDF5 failure. */
const char *fs_hdf5_reason(void);

/* Closes an identifier of any kind, if it is one. */
void fs_hdf5_close(hid_t id);

/* `what` names the file in messages. */
int fs_hdf5_open(const char *path, const char *what, bool writable, hid_t *file);

/* All that the file holds starts at multiples of `alignment`. */
int fs_hdf5_create(const char *path, int64_t alignment, hid_t *file);

/* Whether a link of that path exists, even one that leads nowhere. */
bool fs_hdf5_has(hid_t location, const char *path);

/* An attribute's text, trimmed and to be freed; NULL if there is no such attribute in any letter case. */
int fs_hdf5_text_attribute(hid_t location, const char *object, const char *name, char **text);

/* Leaves *value alone if there is no such attribute. */
int fs_hdf5_number_attribute(hid_t location, const char *object, const char *name, double *value);

/* Refuses a format_version that is not from 1 to `newest`. A file without one has version 1. */
int fs_hdf5_check_version(hid_t file, int newest, int *version);

/* Reads a dataset of fixed- or variable-length strings. */
int fs_hdf5_read_strings(hid_t location, const char *path, fs_strings *strings);

/* UTF-8 of any length. The caller closes it. */
hid_t fs_hdf5_text_type(void);

/* Writers; they create missing groups. Rank 0 is a scalar. */
int fs_hdf5_write(hid_t file, const char *path, hid_t type, int rank, const hsize_t *shape, const void *data);
int fs_hdf5_write_doubles(hid_t file, const char *path, int64_t count, const double *data);
int fs_hdf5_write_values(hid_t file, const char *path, int64_t count, const double *data,
                         const char *unit); /* or no unit */
int fs_hdf5_write_strings(hid_t file, const char *path, int64_t count, char *const *items);
int fs_hdf5_set_text(hid_t file, const char *object, const char *name, const char *text);
int fs_hdf5_set_integer(hid_t file, const char *object, const char *name, int64_t value);

/* Creates a contiguous dataset with its space allocated, for the caller to fill with pwrite. */
int fs_hdf5_reserve(hid_t file, const char *path, hid_t type, int rank, const hsize_t *shape);

/* Where a reserved dataset starts in the file. */
int fs_hdf5_offset(hid_t file, const char *path, int64_t *offset);

/* Closes a file that was written. Returns `error` if that is set, or else whether closing failed. */
int fs_hdf5_finish(hid_t file, int error);

#endif
