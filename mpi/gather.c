#include "mpi/gather.h"
#include "engine/host.h"
#include <mpi.h>
#include <stdio.h>

enum {
  MESSAGE_BYTES = 1 << 20,
  MOST_RESULTS = MESSAGE_BYTES / sizeof(fermisolve_result),
  MOST_OCCUPATIONS = MESSAGE_BYTES / sizeof(double)
};
enum { TAG_HEADER = 1, TAG_BODY, TAG_RELEASE };
typedef enum { RESULTS, OCCUPATIONS, FINISHED, GAVE_UP } kind;

typedef struct {
  int64_t kind;
  fs_range range;
} header;

int fs_gather_init(fs_gather *gather, const fs_world *world, fs_outlet outlet, double patience) {
  *gather = (fs_gather){.world = world,
                        .outlet = outlet,
                        .patience = patience,
                        .waiting = malloc(MESSAGE_BYTES),
                        .inbox = malloc(MESSAGE_BYTES)};
  return gather->waiting && gather->inbox ? 0 : fs_out_of_memory("messages");
}

void fs_gather_free(fs_gather *gather) {
  free(gather->waiting);
  free(gather->inbox);
}

/* Rank 0 sends each other rank exactly one release: early to stop it, or else at the end. */
static void release_all(fs_gather *gather) {
  for (int rank = 1; !gather->released && rank < gather->world->size; rank++)
    MPI_Send(NULL, 0, MPI_BYTE, rank, TAG_RELEASE, MPI_COMM_WORLD);
  gather->released = true;
}

static int note_outlet(fs_gather *gather, int error) {
  if (!error) return 0;
  gather->outlet_error = error;
  snprintf(gather->outlet_message, sizeof gather->outlet_message, "%s", fermisolve_last_error());
  release_all(gather);
  return error;
}

/* After the outlet fails, what still arrives is dropped. */
static int put(fs_gather *gather, kind what, fs_range range, const void *data) {
  const fs_outlet *outlet = &gather->outlet;
  if (gather->outlet_error) return gather->outlet_error;
  return note_outlet(gather, what == RESULTS ? outlet->results(outlet->target, range, data)
                                             : outlet->occupations(outlet->target, range, data));
}

static int pass_on(fs_gather *gather, kind what, fs_range range, const void *data) {
  if (gather->world->rank == 0) return range.count ? put(gather, what, range, data) : 0;
  int64_t most = what == RESULTS ? MOST_RESULTS : MOST_OCCUPATIONS, size = MESSAGE_BYTES / most;
  for (int64_t done = 0; done < range.count; done += most) {
    header head = {what, {range.first + done, fs_smaller(most, range.count - done)}};
    MPI_Send(&head, sizeof head, MPI_BYTE, 0, TAG_HEADER, MPI_COMM_WORLD);
    MPI_Ssend((const char *)data + done * size, (int)(head.range.count * size), MPI_BYTE, 0, TAG_BODY,
              MPI_COMM_WORLD);
  }
  return 0;
}

static int flush(fs_gather *gather) {
  fs_range items = gather->waiting_items;
  gather->waiting_items.count = 0;
  return pass_on(gather, RESULTS, items, gather->waiting);
}

int fs_gather_deliver(fs_gather *gather, const fs_delivery *delivery) {
  fs_range *waiting = &gather->waiting_items, items = delivery->items;
  if (delivery->occupations) FS_TRY(pass_on(gather, OCCUPATIONS, delivery->levels, delivery->occupations));
  if (waiting->first + waiting->count != items.first || waiting->count + items.count > MOST_RESULTS)
    FS_TRY(flush(gather));
  if (items.count > MOST_RESULTS / 2 && !waiting->count)
    return pass_on(gather, RESULTS, items, delivery->results);
  if (!waiting->count) {
    waiting->first = items.first;
    gather->waiting_since = fs_seconds();
  }
  memcpy(gather->waiting + waiting->count, delivery->results, (size_t)items.count * sizeof *gather->waiting);
  waiting->count += items.count;
  return 0;
}

/* On rank 0: takes one message if one is there. */
static bool receive(fs_gather *gather) {
  int arrived = 0;
  MPI_Status status;
  header head;
  if (gather->finished_ranks < gather->world->size - 1)
    MPI_Iprobe(MPI_ANY_SOURCE, TAG_HEADER, MPI_COMM_WORLD, &arrived, &status);
  if (!arrived) return false;
  MPI_Recv(&head, sizeof head, MPI_BYTE, status.MPI_SOURCE, TAG_HEADER, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (head.kind == GAVE_UP) release_all(gather);
  if (head.kind >= FINISHED) {
    gather->finished_ranks++;
  } else {
    MPI_Recv(gather->inbox, MESSAGE_BYTES, MPI_BYTE, status.MPI_SOURCE, TAG_BODY, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    put(gather, (kind)head.kind, head.range, gather->inbox);
  }
  return true;
}

static void serve(fs_gather *gather) {
  if (gather->world->rank == 0) {
    double until = fs_seconds() + 0.005;
    while (receive(gather) && fs_seconds() < until) continue;
    if (!gather->outlet_error) note_outlet(gather, gather->outlet.tick(gather->outlet.target));
  } else if (!gather->released) {
    int arrived = 0;
    MPI_Iprobe(0, TAG_RELEASE, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
    if (arrived) MPI_Recv(NULL, 0, MPI_BYTE, 0, TAG_RELEASE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    gather->released = arrived;
  }
}

int fs_gather_poll(fs_gather *gather) {
  if (fs_seconds() - gather->waiting_since >= gather->patience) FS_TRY(flush(gather));
  serve(gather);
  return gather->released ? FS_STOPPED : 0;
}

int fs_gather_finish(fs_gather *gather, int code) {
  const fs_world *world = gather->world;
  char message[FS_MESSAGE_SIZE];
  snprintf(message, sizeof message, "%s", fermisolve_last_error());
  flush(gather);
  if (world->rank > 0)
    MPI_Send(&(header){.kind = code ? GAVE_UP : FINISHED}, sizeof(header), MPI_BYTE, 0, TAG_HEADER,
             MPI_COMM_WORLD);
  else if (code)
    release_all(gather);
  /* Napping leaves the cores to ranks that still work; a blocking call would spin. */
  while (world->rank > 0 ? !gather->released : gather->finished_ranks < world->size - 1) {
    serve(gather);
    fs_nap(world->rank > 0 ? 500 : 50);
  }
  if (world->rank == 0) release_all(gather);
  return fs_world_agree(world, gather->outlet_error
                                   ? fs_fail(gather->outlet_error, "%s", gather->outlet_message)
                                   : fs_fail(code, "%s", message));
}
