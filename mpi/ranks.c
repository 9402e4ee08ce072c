#include "mpi/ranks.h"
#include <mpi.h>

const char *fs_mpi_name(void) {
  static char name[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(name, &(int){0});
  name[strcspn(name, ",\n")] = 0;
  return name;
}

fs_mpi_place fs_mpi_start(int *counts, int count) {
  fs_mpi_place place;
  int provided;
  MPI_Comm node;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &place.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &place.size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, place.rank, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &place.local_rank);
  MPI_Allreduce(MPI_IN_PLACE, counts, count, MPI_INT, MPI_SUM, node);
  MPI_Comm_free(&node);
  return place;
}

void fs_mpi_end(void) {
  MPI_Finalize();
}

void fs_mpi_broadcast(void *data, int bytes, int root) {
  MPI_Bcast(data, bytes, MPI_BYTE, root, MPI_COMM_WORLD);
}

void fs_mpi_combine(fermisolve_combination how, int64_t *values, int count) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, how == FERMISOLVE_SUM ? MPI_SUM : MPI_MAX,
                MPI_COMM_WORLD);
}

void fs_mpi_gather(const void *record, int bytes, void *all) {
  MPI_Gather(record, bytes, MPI_BYTE, all, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

/* Napping leaves the cores to threads that still work; a blocking call would spin. */
void fs_mpi_send_and_wait(const void *data, int bytes, int to, int tag) {
  MPI_Request request;
  MPI_Issend(data, bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request);
  for (;;) {
    int taken = 0;
    MPI_Request_get_status(request, &taken, MPI_STATUS_IGNORE);
    if (taken) break;
    fs_nap(50);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void fs_mpi_signal(int to, int tag) {
  MPI_Send(NULL, 0, MPI_BYTE, to, tag, MPI_COMM_WORLD);
}

int fs_mpi_receive(void *data, int tag) {
  int arrived = 0;
  int bytes = 0;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &arrived, &status);
  if (!arrived) return -1;
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  MPI_Recv(data, bytes, MPI_BYTE, status.MPI_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return bytes;
}
