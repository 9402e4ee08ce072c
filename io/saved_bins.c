#include "io/saved_bins.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

typedef struct {
  char folder[FS_DRAFT_NAME + 8];
  char prefix[16]; /* of this run's files */
  char path[FS_DRAFT_NAME + 64];
  char fresh[FS_DRAFT_NAME + 64]; /* the file while it is not whole */
} bin_names;

static bin_names names_of(const fs_report *report, uint64_t key) {
  bin_names names;
  snprintf(names.folder, sizeof names.folder, "%s.bins", report->draft.partial);
  snprintf(names.prefix, sizeof names.prefix, "%08lx-",
           crc32(0, (const Bytef *)report->fingerprint, (uInt)strlen(report->fingerprint)));
  snprintf(names.path, sizeof names.path, "%s/%s%016llx", names.folder, names.prefix,
           (unsigned long long)key);
  snprintf(names.fresh, sizeof names.fresh, "%s/%snew", names.folder, names.prefix);
  return names;
}

int fs_save_bins(const fs_report *report, uint64_t key, const void *data, int64_t bytes) {
  const bin_names names = names_of(report, key);
  mkdir(names.folder, 0777);
  const int descriptor = open(names.fresh, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor < 0) return fs_cannot_write(names.fresh);
  int error = fs_write_at(descriptor, data, bytes, 0, names.fresh);
  if (!error) error = fs_sync(descriptor, names.fresh);
  close(descriptor);
  FS_TRY(error);
  return rename(names.fresh, names.path) ? fs_cannot_write(names.path) : 0;
}

int fs_recall_bins(const fs_report *report, uint64_t key, void *data, int64_t bytes) {
  if (!report->input->config->of[FS_KEY_RESUME].integer) return 0;
  const bin_names names = names_of(report, key);
  const int descriptor = open(names.path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return 0;
  struct stat status;
  const bool is_whole = fstat(descriptor, &status) == 0 && status.st_size == bytes;
  const int error = is_whole ? fs_read_at(descriptor, data, bytes, 0, names.path) : 0;
  close(descriptor);
  return error;
}

void fs_discard_bins(const fs_report *report) {
  const bin_names names = names_of(report, 0);
  DIR *folder = opendir(names.folder);
  if (!folder) return;
  for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
    if (strncmp(entry->d_name, names.prefix, strlen(names.prefix)) == 0)
      unlinkat(dirfd(folder), entry->d_name, 0);
  closedir(folder);
  rmdir(names.folder);
}
