#include "io/files.h"
#include "common.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int fs_cannot_write(const char *path) {
  return fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
}

int fs_read_at(int descriptor, void *data, int64_t bytes, int64_t offset, const char *path) {
  for (int64_t done = 0; done < bytes;) {
    ssize_t count = pread(descriptor, (char *)data + done, (size_t)(bytes - done), offset + done);
    if (count > 0)
      done += count;
    else if (count == 0)
      return fs_fail(FERMISOLVE_ERROR_IO, "short read: %s ends before byte %lld", path,
                     (long long)(offset + bytes));
    else if (errno != EINTR)
      return fs_fail(FERMISOLVE_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
  }
  return 0;
}

int fs_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset, const char *path) {
  for (int64_t done = 0; done < bytes;) {
    ssize_t count = pwrite(descriptor, (const char *)data + done, (size_t)(bytes - done), offset + done);
    if (count > 0)
      done += count;
    else if (count == 0 || errno != EINTR)
      return fs_cannot_write(path);
  }
  return 0;
}

/* 0 bytes stand for the whole file. A file system without locks, such as Lustre by default, keeps its hosts
 * coherent by other means. */
static void set_lock(int descriptor, short type, int64_t offset, int64_t bytes) {
  struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = bytes};
  while (fcntl(descriptor, F_OFD_SETLKW, &lock) != 0 && errno == EINTR) continue;
}

int fs_write_shared(int descriptor, const void *data, int64_t bytes, int64_t offset, const char *path) {
  if (!bytes) return 0;
  set_lock(descriptor, F_WRLCK, offset, bytes);
  const int error = fs_write_at(descriptor, data, bytes, offset, path);
  set_lock(descriptor, F_UNLCK, offset, bytes);
  return error;
}

void fs_refresh_shared(int descriptor) {
  set_lock(descriptor, F_WRLCK, 0, 0);
  set_lock(descriptor, F_UNLCK, 0, 0);
}

int fs_sync(int descriptor, const char *path) {
  return fdatasync(descriptor) ? fs_cannot_write(path) : 0;
}

static bool are_one(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool fs_same_file(const char *a, const char *b) {
  struct stat first;
  struct stat second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && are_one(&first, &second);
}

bool fs_is_open_as(int descriptor, const char *path) {
  struct stat opened;
  struct stat named;
  return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 && are_one(&opened, &named);
}
