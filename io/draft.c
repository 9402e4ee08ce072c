#include "io/draft.h"
#include "io/import/formats.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Follows symbolic links, even to a file that does not exist yet. */
static int resolve(const char *path, char *resolved) {
  char target[PATH_MAX];
  char next[2 * PATH_MAX];
  snprintf(next, sizeof next, "%s", path);
  for (int links = 0; links < 40 && strlen(next) < PATH_MAX; links++) {
    if (realpath(next, resolved)) return 0;
    ssize_t length = readlink(strcpy(resolved, next), target, sizeof target - 1); // NOLINT: it fits
    if (length < 0) return 0;
    const char *slash = *target == '/' ? NULL : strrchr(resolved, '/');
    snprintf(next, sizeof next, "%.*s%.*s", slash ? (int)(slash - resolved + 1) : 0, resolved, (int)length,
             target);
  }
  return fs_refuse("cannot write %s: its symbolic links do not end", path);
}

int fs_draft_plan(fs_draft *draft, const char *path) {
  struct stat status;
  char copy[PATH_MAX];
  if (!*path || strlen(path) >= PATH_MAX)
    return fs_refuse("the output's path is %s", *path ? "too long" : "empty");
  FS_TRY(resolve(path, draft->path));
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
  snprintf(draft->lock, sizeof draft->lock, "%s.partial.lock", draft->path);
  snprintf(draft->undo, sizeof draft->undo, "%s.partial.undo", draft->path);
  const char *kind = fs_native_kind(draft->path);
  return kind ? fs_refuse("the output %s is %s, which is never overwritten; name a new file", path, kind) : 0;
}

bool fs_draft_threatens(const fs_draft *draft, const char *other) {
  return fs_same_file(draft->path, other) || fs_same_file(draft->partial, other) ||
         fs_same_file(draft->fresh, other) || fs_same_file(draft->undo, other) ||
         fs_same_file(draft->lock, other);
}

/* Where the file system has no locks, runs go unguarded. */
static bool locked_by_another(int descriptor) {
  return flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static bool is_taken(const char *name) {
  const int descriptor = open(name, O_RDWR | O_CLOEXEC);
  const bool taken = descriptor >= 0 && locked_by_another(descriptor);
  if (descriptor >= 0) close(descriptor);
  return taken;
}

int fs_draft_open(fs_draft *draft, const char *name) {
  bool taken = (name == draft->fresh && is_taken(draft->partial)) || is_taken(draft->lock);
  if (!taken) {
    draft->descriptor =
        open(name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | (name == draft->fresh ? O_CREAT : 0), 0666);
    if (draft->descriptor < 0)
      return errno == ENOSPC || errno == EDQUOT || errno == EIO
                 ? fs_cannot_write(name)
                 : fs_refuse("cannot write %s: %s", name, strerror(errno));
    taken = locked_by_another(draft->descriptor);
    if (taken) close(draft->descriptor);
  }
  if (taken) return fs_refuse("another run is writing %s", draft->path);
  draft->open = true;
  draft->present = name;
  return 0;
}

int fs_draft_share(fs_draft *draft) {
  draft->lock_descriptor = open(draft->lock, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (draft->lock_descriptor < 0) return fs_cannot_write(draft->lock);
  flock(draft->lock_descriptor, LOCK_EX);
  flock(draft->descriptor, LOCK_UN);
  return 0;
}

int fs_draft_claim_space(const fs_draft *draft) {
  enum { ROOM_FOR_THE_RECORD = 65536 };
  struct stat file;
  struct statvfs disk;
  if (fstat(draft->descriptor, &file)) return fs_cannot_write(draft->path);
  const int64_t size = file.st_size + ROOM_FOR_THE_RECORD;
  /* A claim that fails would first take all that is free from everyone else. */
  if (fstatvfs(draft->descriptor, &disk) == 0 && disk.f_blocks > 0) {
    const double available = (double)disk.f_bavail * (double)disk.f_frsize + 512 * (double)file.st_blocks;
    if ((double)size > available)
      return fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s: it needs %.3g GB, and %.3g GB are free",
                     draft->path, strerror(ENOSPC), 1e-9 * (double)size, 1e-9 * available);
  }
  if (fallocate(draft->descriptor, FALLOC_FL_KEEP_SIZE, 0, size) == 0) return 0;
  const bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  return no_room ? fs_cannot_write(draft->path) : 0;
}

int fs_draft_check(const fs_draft *draft) {
  if (fs_is_open_as(draft->descriptor, draft->present)) return 0;
  return fs_fail(FERMISOLVE_ERROR_IO,
                 "%s was removed or replaced during the run, so this run's results are lost", draft->present);
}

int fs_draft_sync(const fs_draft *draft) {
  return fs_sync(draft->descriptor, draft->path);
}

int fs_draft_move(fs_draft *draft, const char *name) {
  FS_TRY(fs_draft_sync(draft));
  FS_TRY(fs_draft_check(draft));
  if (rename(draft->present, name)) return fs_cannot_write(name);
  draft->present = name;
  return 0;
}

static int copy_bytes(int from, int64_t first, int to, int64_t target, int64_t count, const char *path) {
  char buffer[1 << 16];
  for (int64_t done = 0; done < count; done += (int64_t)sizeof buffer) {
    int64_t bytes = fs_smaller(sizeof buffer, count - done);
    FS_TRY(fs_read_at(from, buffer, bytes, first + done, path));
    FS_TRY(fs_write_at(to, buffer, bytes, target + done, path));
  }
  return 0;
}

/* The undo file starts with the partial file's size, which is written last. Then come ranges, each followed
 * by its bytes, up to one that ends at that size. */
static int write_undo(const fs_draft *draft, int undo, const fs_range *fixed, int count) {
  int64_t size = lseek(draft->descriptor, 0, SEEK_END);
  int64_t at = sizeof size;
  for (int64_t first = 0, end = -1; end < size;) {
    fs_range next = {.first = size, .count = 0};
    for (int i = 0; i < count; i++)
      if (fixed[i].count && fixed[i].first >= first && fixed[i].first < next.first) next = fixed[i];
    end = next.first;
    FS_TRY(
        fs_write_at(undo, &(fs_range){.first = first, .count = end - first}, sizeof next, at, draft->undo));
    at += (int64_t)sizeof next;
    FS_TRY(copy_bytes(draft->descriptor, first, undo, at, end - first, draft->undo));
    at += end - first;
    first = end + next.count;
  }
  FS_TRY(fs_write_at(undo, &size, sizeof size, 0, draft->undo));
  return fdatasync(undo) ? fs_cannot_write(draft->undo) : 0;
}

int fs_draft_prepare_undo(const fs_draft *draft, const fs_range *fixed, int count) {
  int undo = open(draft->undo, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (undo < 0) return fs_cannot_write(draft->undo);
  int error = write_undo(draft, undo, fixed, count);
  close(undo);
  if (error) unlink(draft->undo);
  return error;
}

static int apply_undo(const fs_draft *draft, int undo, int partial) {
  int64_t size = 0;
  int64_t at = sizeof size;
  if (read(undo, &size, sizeof size) != sizeof size || size == 0) return 0;
  for (fs_range range = {.first = 0, .count = 0}; range.first + range.count < size; at += range.count) {
    FS_TRY(fs_read_at(undo, &range, sizeof range, at, draft->undo));
    at += (int64_t)sizeof range;
    FS_TRY(copy_bytes(undo, at, partial, range.first, range.count, draft->partial));
  }
  return ftruncate(partial, size) || fdatasync(partial) ? fs_cannot_write(draft->partial) : 0;
}

int fs_draft_undo(const fs_draft *draft) {
  int undo = open(draft->undo, O_RDONLY | O_CLOEXEC);
  if (undo < 0) return 0;
  int partial = open(draft->partial, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
  int error = 0;
  if (partial >= 0)
    error = apply_undo(draft, undo, partial);
  else if (errno != ENOENT)
    error = fs_cannot_write(draft->partial);
  if (partial >= 0) close(partial);
  close(undo);
  if (!error) unlink(draft->undo);
  return error;
}

int fs_draft_set_aside(const fs_draft *draft, char name[FS_DRAFT_NAME]) {
  struct stat status;
  int number = 0;
  do snprintf(name, FS_DRAFT_NAME, "%s.%d", draft->partial, ++number);
  while (lstat(name, &status) == 0);
  return rename(draft->partial, name) ? fs_cannot_write(name) : 0;
}

static void delete_leftovers(const fs_draft *draft, bool keep_partial) {
  const bool discarded = draft->present == draft->partial && !keep_partial;
  const bool published = draft->present == draft->path && access(draft->partial, F_OK) != 0;
  if (discarded || draft->present == draft->fresh) unlink(draft->present);
  if (discarded || published) unlink(draft->undo);
  unlink(draft->lock);
}

void fs_draft_close(fs_draft *draft, bool keep_partial) {
  if (!draft->open) return;
  if (fs_is_open_as(draft->descriptor, draft->present))
    delete_leftovers(draft, keep_partial);
  else if (draft->lock_descriptor > 0 && fs_is_open_as(draft->lock_descriptor, draft->lock))
    unlink(draft->lock);
  if (draft->lock_descriptor > 0) close(draft->lock_descriptor);
  close(draft->descriptor);
  draft->open = false;
}
