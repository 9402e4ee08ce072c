/* The bytes of a file to import, whether it is plain or packed by gzip, xz or bzip2. */
#ifndef FS_SOURCE_H
#define FS_SOURCE_H

#include "io/hdf5_support.h"

typedef struct {
  const char *path;
  char *data; /* the bytes at hand are [start, end), and a 0 follows them */
  size_t start, end, room;
  bool packed, ended;
  long line;  /* the number of the last one given */
  hid_t hdf5; /* once fs_source_hdf5 has opened it */
  struct fs_unpacker *unpacker;
} fs_source;

/* Leaves the file's first 32 KiB, or all of it, at hand. The source is to be closed after an error too. */
int fs_source_open(fs_source *source, const char *path);
void fs_source_close(fs_source *source);

/* Adds to the bytes at hand, or sets `ended`. */
int fs_source_more(fs_source *source);

/* Puts the whole file at hand, with `spare` bytes of room after it. It refuses a file of over `most` bytes,
 * and a packed one that unpacks to over FS_MOST_UNPACKED_BYTES, since a few kilobytes can hold gigabytes. */
enum { FS_MOST_UNPACKED_BYTES = 256 << 20 };
int fs_source_whole(fs_source *source, size_t most, size_t spare);

/* The next line without its ending, valid until the next call; NULL after the last. */
int fs_source_line(fs_source *source, char **line);

/* The same where the file must go on, and blank lines do not count. */
int fs_source_needed_line(fs_source *source, char **line);

/* Whether the text is among the first bytes of a source that has not been read from. */
bool fs_source_begins_with(const fs_source *source, const char *text, size_t within);

/* Opens source->hdf5, or leaves it negative if the file is not HDF5. Hold HDF5's lock while using it. */
int fs_source_hdf5(fs_source *source);

/* Reads up to `most` numbers as Fortran prints them, even where one's minus sign touches the last. Returns
 * how many there were before other text, at which it leaves *text. */
int fs_scan_numbers(const char **text, double *values, int most);

/* How many numbers a line starts with, up to 8. */
int fs_count_numbers(const char *line);

/* Refuses a line that does not start with `count` numbers. */
int fs_line_numbers(const char *line, double *values, int count);

/* The text after `label`, if only blanks come before it; or NULL. */
const char *fs_starts_with(const char *line, const char *label);

/* The text after the first `label` in a line, and after any blanks, = or : that follow; or NULL. */
const char *fs_text_after(const char *line, const char *label);

/* Whether a number stands there. It goes to *value. */
bool fs_number_after(const char *line, const char *label, double *value);

#endif
