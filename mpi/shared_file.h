/* One rank's handle on a file that others write to as well. Every call is local. */
#ifndef FS_SHARED_FILE_H
#define FS_SHARED_FILE_H

#include <stdint.h>

typedef struct fs_shared_file fs_shared_file;

/* *file is NULL after an error. */
int fs_shared_open(const char *path, fs_shared_file **file);
int fs_shared_write(fs_shared_file *file, const void *data, int64_t bytes, int64_t offset);
int fs_shared_sync(fs_shared_file *file);

/* Leaves *file NULL, which it may be already. */
void fs_shared_close(fs_shared_file **file);

#endif
