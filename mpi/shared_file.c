/* The file is opened on MPI_COMM_SELF, since a sync of a file that ranks opened together would be collective.
 */
#include "mpi/shared_file.h"
#include "common.h"
#include <errno.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>

struct fs_shared_file {
  MPI_File handle;
  char path[PATH_MAX + 32];
};

/* MPI's own classes of error say little, so errno's reason comes first. */
static int check(const fs_shared_file *file, int code) {
  char reason[MPI_MAX_ERROR_STRING];
  const int cause = errno;
  if (code == MPI_SUCCESS) return 0;
  MPI_Error_string(code, reason, &(int){0});
  return fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", file->path, cause ? strerror(cause) : reason);
}

int fs_shared_open(const char *path, fs_shared_file **file) {
  fs_shared_file *own = malloc(sizeof *own);
  *file = NULL;
  if (!own) return fs_out_of_memory("a file");
  snprintf(own->path, sizeof own->path, "%s", path);
  errno = 0;
  const int error =
      check(own, MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_RDWR, MPI_INFO_NULL, &own->handle));
  if (error)
    free(own);
  else
    *file = own;
  return error;
}

int fs_shared_write(fs_shared_file *file, const void *data, int64_t bytes, int64_t offset) {
  for (int64_t done = 0; done < bytes;) {
    MPI_Status status;
    int count = 0;
    errno = 0;
    FS_TRY(check(file, MPI_File_write_at(file->handle, offset + done, (const char *)data + done,
                                         (int)fs_smaller(bytes - done, 256 * FS_MIB), MPI_BYTE, &status)));
    MPI_Get_count(&status, MPI_BYTE, &count);
    if (count <= 0) return check(file, MPI_ERR_IO);
    done += count;
  }
  return 0;
}

int fs_shared_sync(fs_shared_file *file) {
  errno = 0;
  return check(file, MPI_File_sync(file->handle));
}

void fs_shared_close(fs_shared_file **file) {
  if (*file) MPI_File_close(&(*file)->handle);
  free(*file);
  *file = NULL;
}
