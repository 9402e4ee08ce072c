/* All that the program asks of MPI. ranks.c calls it, and absent.c stands in for it in a build without it. */
#ifndef FS_RANKS_H
#define FS_RANKS_H

#include "common.h"

/* Such as "Open MPI v4.1.6", or NULL in a build without MPI. */
const char *fs_mpi_name(void);

typedef struct {
  int rank, size, local_rank;
} fs_mpi_place;

/* Starts MPI. Each of counts[count] becomes its sum over the ranks of this node. */
fs_mpi_place fs_mpi_start(int *counts, int count);
void fs_mpi_end(void);

/* These are collective, with rank 0 as the root unless one is named. */
void fs_mpi_broadcast(void *data, int bytes, int root);
void fs_mpi_combine(fermisolve_combination how, int64_t *values, int count);
void fs_mpi_gather(const void *record, int bytes, void *all);

/* Returns once the other rank has begun to receive. */
void fs_mpi_send_and_wait(const void *data, int bytes, int to, int tag);

/* Sends a message with no bytes. */
void fs_mpi_signal(int to, int tag);

/* Takes a message with that tag from any rank, and returns its bytes; or returns -1 if none has come. */
int fs_mpi_receive(void *data, int tag);

#endif
