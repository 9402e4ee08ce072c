/* In place of ranks.c, for a build without MPI. Its world has one rank, which has no others to talk to. */
#include "mpi/ranks.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter)

const char *fs_mpi_name(void) {
  return NULL;
}

fs_mpi_place fs_mpi_start(int *counts, int count) {
  return (fs_mpi_place){.rank = 0, .size = 1, .local_rank = 0};
}

void fs_mpi_end(void) {}
void fs_mpi_broadcast(void *data, int bytes, int root) {}
void fs_mpi_combine(fermisolve_combination how, int64_t *values, int count) {}
void fs_mpi_send_and_wait(const void *data, int bytes, int to, int tag) {}
void fs_mpi_signal(int to, int tag) {}

void fs_mpi_gather(const void *record, int bytes, void *all) {
  memcpy(all, record, (size_t)bytes);
}

int fs_mpi_receive(void *data, int tag) {
  return -1;
}

// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)
