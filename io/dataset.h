/* A numeric HDF5 dataset, read by ranges of its flat index from many threads at once. */
#ifndef FS_DATASET_H
#define FS_DATASET_H

#include "io/hdf5_support.h"

typedef struct fs_chunk_cache fs_chunk_cache;

typedef struct {
  hid_t id;
  char *name, *file; /* the file is the one that holds it, which an external link makes another */
  int rank;
  hsize_t shape[H5S_MAX_RANK];
  int64_t count;
  bool rounded; /* it is stored as floats of 32 bits or fewer */
  bool single;  /* and so are its values */
  bool integral;
  double scale_factor, add_offset, missing[2]; /* netCDF's packing, and the values that stand for NaN */
  bool encoded;                                /* whether any of those applies */
  bool sparse;                                 /* HDF5 may leave parts of a buffer as they were */
  double fill;                                 /* what those parts then hold */
  int plain_size; /* 4 or 8 if it is stored as this machine's floats or doubles, else 0 */
  int descriptor; /* for contiguous plain data; else -1 */
  int64_t offset;
  fs_chunk_cache *chunks; /* for chunked plain data, once fs_dataset_share is called */
} fs_dataset;

/* Refuses what would not read as stored numbers: unwritten data, missing sources and filters. Adds the files
 * that hold the data to `files`, unless that is NULL. The dataset starts zeroed, and is to be closed after an
 * error too. */
int fs_dataset_open(fs_dataset *dataset, hid_t location, const char *path, fs_strings *files);
void fs_dataset_close(fs_dataset *dataset);

/* Prepares for that many threads, so that they inflate chunks side by side. */
int fs_dataset_share(fs_dataset *dataset, int threads);

typedef enum { FS_AS_DOUBLE, FS_AS_FLOAT, FS_AS_INT64 } fs_element;
int fs_dataset_read(const fs_dataset *dataset, fs_range range, fs_element element, void *values);

/* Opens a dataset, reads all of it into a new array of doubles and closes it. The shape stays valid. */
int fs_dataset_load(fs_dataset *dataset, hid_t location, const char *path, double **values);

/* Such as "[2, 3]". */
typedef struct {
  char text[128];
} fs_shape_text;
fs_shape_text fs_shape_of(const fs_dataset *dataset);

/* Whether the shapes are the same but for axes of length 1. */
bool fs_has_shape(const fs_dataset *dataset, int rank, const hsize_t *shape);

/* storage.c: the checks behind fs_dataset_open. Opening adds each file that a link leads through. */
hid_t fs_open_through_links(hid_t location, const char *path, fs_strings *files);
int fs_check_storage(hid_t dataset, const char *name, fs_strings *files);
char *fs_file_holding(hid_t object);

/* chunks.c. Creating gives NULL, with no error, for filters other than gzip and shuffle. */
int fs_chunks_create(const fs_dataset *dataset, int threads, fs_chunk_cache **created);
void fs_chunks_destroy(fs_chunk_cache *cache);
int fs_chunks_read(fs_chunk_cache *cache, fs_range range, void *values);

#endif
