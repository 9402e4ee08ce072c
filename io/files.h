/* Plain file access. */
#ifndef FS_FILES_H
#define FS_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Transfer every byte or fail. `path` is for the message. */
int fs_read_at(int descriptor, void *data, int64_t bytes, int64_t offset, const char *path);
int fs_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset, const char *path);

bool fs_same_file(const char *a, const char *b);

/* Fails with errno's reason. */
int fs_cannot_write(const char *path);

#endif
