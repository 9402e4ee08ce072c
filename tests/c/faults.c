/* Linked into a copy of the program with the linker's --wrap, to make one rank fail. FAULT names the fault,
 * FAULT_RANK the rank, and FAULT_AFTER how many calls succeed first. READ_DELAY slows every read by that many
 * microseconds, so that a test can interrupt a small job. SHOW_ALLOCATIONS prints each one on the device. */
#include "library/validator.h"
#include <errno.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef FS_TEST_GPU
#include "cuda/launch.h"
#endif

static long setting(const char *name) {
  const char *text = getenv(name);
  return text ? strtol(text, NULL, 10) : 0;
}

static bool strikes(const char *name) {
  static atomic_long calls;
  const char *fault = getenv("FAULT");
  return fault && strcmp(fault, name) == 0 && setting("OMPI_COMM_WORLD_RANK") == setting("FAULT_RANK") &&
         calls++ >= setting("FAULT_AFTER");
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker fixes these names
ssize_t __real_pread(int descriptor, void *data, size_t bytes, off_t offset);
ssize_t __wrap_pread(int descriptor, void *data, size_t bytes, off_t offset) {
  usleep((useconds_t)setting("READ_DELAY"));
  if (strikes("short read")) return 0;
  if (strikes("read error")) {
    errno = EIO;
    return -1;
  }
  return __real_pread(descriptor, data, strikes("split reads") ? bytes / 2 + 1 : bytes, offset);
}

ssize_t __real_pwrite(int descriptor, const void *data, size_t bytes, off_t offset);
ssize_t __wrap_pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
  if (strikes("full disk")) {
    errno = ENOSPC;
    return -1;
  }
  return __real_pwrite(descriptor, data, bytes, offset);
}

/* By now HDF5 has changed the file. */
int __real_fs_hdf5_finish(int64_t file, int error);
int __wrap_fs_hdf5_finish(int64_t file, int error) {
  error = __real_fs_hdf5_finish(file, error);
  if (strikes("killed while publishing")) _exit(9);
  return strikes("failed publishing") ? fs_fail(FERMISOLVE_ERROR_IO, "cannot write the file") : error;
}

void __real_fs_validator_keep(fs_validator *validator, const fs_delivery *delivery);
void __wrap_fs_validator_keep(fs_validator *validator, const fs_delivery *delivery) {
  if (strikes("wrong result")) *fs_table_column(&delivery->results, FS_RESULT_MU) += 1e-10;
  if (strikes("far result")) *fs_table_column(&delivery->results, FS_RESULT_MU) += 1e-6;
  if (strikes("wrong property")) *fs_table_column(&delivery->results, FS_RESULT_N) *= 1 + 1e-6;
  __real_fs_validator_keep(validator, delivery);
}

#ifdef FS_TEST_GPU
int __real_cudaMalloc(void **memory, size_t bytes);
int __wrap_cudaMalloc(void **memory, size_t bytes) {
  if (setting("SHOW_ALLOCATIONS")) printf("cudaMalloc %zu\n", bytes);
  return __real_cudaMalloc(memory, strikes("device memory") ? (size_t)1 << 50 : bytes);
}

/* A GPU that is listed and cannot be opened, as when another process has it in exclusive mode. */
int __real_cudaGetDeviceCount(int *count);
int __wrap_cudaGetDeviceCount(int *count) {
  if (!strikes("unusable device")) return __real_cudaGetDeviceCount(count);
  *count = 1;
  return 0;
}

/* The driver refuses a launch of this many blocks. */
cudaError_t __real_fs_launch_lanes(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream);
cudaError_t __wrap_fs_launch_lanes(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream) {
  fs_launch changed = *launch;
  if (strikes("device error")) changed = (fs_launch){.systems = 1 << 30, .runs = 12, .lanes = 32};
  return __real_fs_launch_lanes(batch, &changed, stream);
}
#endif
// NOLINTEND(bugprone-reserved-identifier)
