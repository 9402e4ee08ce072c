#include "io/files.h"
#include "common.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int cannot_write(const char *path) {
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
      return cannot_write(path);
  }
  return 0;
}

bool fs_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

int fs_draft_plan(fs_draft *draft, const char *path) {
  struct stat status;
  char copy[PATH_MAX];
  if (!*path || strlen(path) >= PATH_MAX)
    return fs_refuse("the output's path is %s", *path ? "too long" : "empty");
  if (!realpath(path, draft->path)) snprintf(draft->path, sizeof draft->path, "%s", path);
  if (stat(draft->path, &status) == 0 && !S_ISREG(status.st_mode))
    return fs_refuse("cannot write %s: it is %s", path,
                     S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  if (path[strlen(path) - 1] == '/') return fs_refuse("cannot write %s: it names a folder", path);
  memcpy(copy, draft->path, sizeof copy);
  const char *folder = dirname(copy);
  if (access(folder, W_OK | X_OK))
    return fs_refuse("cannot write %s: folder %s: %s", path, folder, strerror(errno));
  snprintf(draft->partial, sizeof draft->partial, "%s.partial", draft->path);
  snprintf(draft->fresh, sizeof draft->fresh, "%s.partial.new", draft->path);
  return 0;
}

bool fs_draft_threatens(const fs_draft *draft, const char *other) {
  return fs_same_file(draft->path, other) || fs_same_file(draft->partial, other) ||
         fs_same_file(draft->fresh, other);
}

/* Where the file system has no locks, runs go unguarded. */
static bool locked_by_another(int descriptor) {
  return flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

int fs_draft_open(fs_draft *draft, const char *name) {
  int earlier = name == draft->fresh ? open(draft->partial, O_RDWR | O_CLOEXEC) : -1;
  bool taken = earlier >= 0 && locked_by_another(earlier);
  if (earlier >= 0) close(earlier);
  if (!taken) {
    draft->descriptor =
        open(name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | (name == draft->fresh ? O_CREAT : 0), 0666);
    if (draft->descriptor < 0)
      return errno == ENOSPC || errno == EDQUOT || errno == EIO
                 ? cannot_write(name)
                 : fs_refuse("cannot write %s: %s", name, strerror(errno));
    taken = locked_by_another(draft->descriptor);
    if (taken) close(draft->descriptor);
  }
  if (taken) return fs_refuse("another run is writing %s", draft->path);
  draft->open = true;
  draft->present = name;
  return 0;
}

int fs_draft_claim_space(const fs_draft *draft) {
  struct stat status;
  if (fstat(draft->descriptor, &status)) return cannot_write(draft->path);
  bool claimed = fallocate(draft->descriptor, FALLOC_FL_KEEP_SIZE, 0, status.st_size + 65536) == 0;
  return claimed || (errno != ENOSPC && errno != EDQUOT && errno != EFBIG) ? 0 : cannot_write(draft->path);
}

int fs_draft_sync(const fs_draft *draft) {
  return fdatasync(draft->descriptor) ? cannot_write(draft->path) : 0;
}

int fs_draft_move(fs_draft *draft, const char *name) {
  FS_TRY(fs_draft_sync(draft));
  if (rename(draft->present, name)) return cannot_write(name);
  draft->present = name;
  return 0;
}

void fs_draft_close(fs_draft *draft, bool keep_partial) {
  if (!draft->open) return;
  if (draft->present == draft->fresh || (draft->present == draft->partial && !keep_partial))
    unlink(draft->present);
  close(draft->descriptor);
  draft->open = false;
}
