/* Plain file access. Each `path` beside a descriptor is for the messages. */
#ifndef FS_FILES_H
#define FS_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Each transfers every byte or fails. */
int fs_read_at(int descriptor, void *data, int64_t bytes, int64_t offset, const char *path);
int fs_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset, const char *path);

/* Writes to a file that other hosts write to as well. Without a lock on the bytes, an NFS client would write
 * back whole cached pages, and with them stale copies of its neighbours' bytes. */
int fs_write_shared(int descriptor, const void *data, int64_t bytes, int64_t offset, const char *path);

/* Makes this host forget what it has cached of a file that others have written to. */
void fs_refresh_shared(int descriptor);

/* Waits until what was written is on disk. */
int fs_sync(int descriptor, const char *path);

bool fs_same_file(const char *a, const char *b);

/* Whether the path still leads to the file that is open. */
bool fs_is_open_as(int descriptor, const char *path);

/* Fails with errno's reason. */
int fs_cannot_write(const char *path);

#endif
