#include "io/files.h"
#include "common.h"
#include <errno.h>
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

bool fs_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}
