#include "mpi/gather.h"
#include "common.h"
#include <mpi.h>
#include <stdio.h>

enum { MESSAGE_BYTES = 1 << 20, MESSAGE_CELLS = MESSAGE_BYTES / sizeof(double) };
enum { TAG_HEADER = 1, TAG_BODY, TAG_RELEASE };
typedef enum { RESULTS, OCCUPATIONS, FINISHED, GAVE_UP } kind;

typedef struct {
  int64_t kind;
  fs_range range;
} header;

int fs_gather_init(fs_gather *gather, const fs_world *world, fs_outlet outlet, uint32_t columns,
                   double patience) {
  *gather = (fs_gather){.world = world,
                        .outlet = outlet,
                        .patience = patience,
                        .waiting = {malloc(MESSAGE_BYTES), MESSAGE_CELLS / fs_table_width(columns), columns},
                        .inbox = malloc(MESSAGE_BYTES)};
  return gather->waiting.cells && gather->inbox ? 0 : fs_out_of_memory("messages");
}

void fs_gather_free(fs_gather *gather) {
  free(gather->waiting.cells);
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

/* After the outlet fails, what still arrives is dropped. Results are a table with no room to spare. */
static int put(fs_gather *gather, kind what, fs_range range, double *cells) {
  const fs_outlet *outlet = &gather->outlet;
  if (gather->outlet_error) return gather->outlet_error;
  return note_outlet(gather, what == RESULTS
                                 ? outlet->results(outlet->target, range,
                                                   &(fs_table){cells, range.count, gather->waiting.present})
                                 : outlet->occupations(outlet->target, range, cells));
}

/* Above rank 0, the cells must fit in one message. */
static int pass_on(fs_gather *gather, kind what, fs_range range, double *cells) {
  if (!range.count) return 0;
  if (gather->world->rank == 0) return put(gather, what, range, cells);
  int64_t count = range.count * (what == RESULTS ? fs_table_width(gather->waiting.present) : 1);
  MPI_Send(&(header){what, range}, sizeof(header), MPI_BYTE, 0, TAG_HEADER, MPI_COMM_WORLD);
  MPI_Ssend(cells, (int)count * 8, MPI_BYTE, 0, TAG_BODY, MPI_COMM_WORLD);
  return 0;
}

static int flush(fs_gather *gather) {
  fs_range items = gather->waiting_items;
  const fs_table *waiting = &gather->waiting;
  for (int64_t c = 1; c < fs_table_width(waiting->present) && items.count < waiting->stride; c++)
    memmove(waiting->cells + c * items.count, waiting->cells + c * waiting->stride, (size_t)items.count * 8);
  gather->waiting_items.count = 0;
  return pass_on(gather, RESULTS, items, waiting->cells);
}

int fs_gather_deliver(fs_gather *gather, const fs_delivery *delivery) {
  fs_range *held = &gather->waiting_items, items = delivery->items, levels = delivery->levels;
  const fs_table *waiting = &gather->waiting, *results = &delivery->results;
  int64_t most = gather->world->rank == 0 ? levels.count : MESSAGE_CELLS;
  for (int64_t done = 0; delivery->occupations && done < levels.count; done += most)
    FS_TRY(pass_on(gather, OCCUPATIONS,
                   (fs_range){levels.first + done, fs_smaller(most, levels.count - done)},
                   delivery->occupations + done));
  if (held->first + held->count != items.first) FS_TRY(flush(gather));
  if (gather->world->rank == 0 && items.count > waiting->stride / 2)
    return put(gather, RESULTS, items, results->cells);
  for (int64_t done = 0, count; done < items.count; done += count) {
    if (!held->count) {
      held->first = items.first + done;
      gather->waiting_since = fs_seconds();
    }
    count = fs_smaller(items.count - done, waiting->stride - held->count);
    for (int64_t c = 0; c < fs_table_width(waiting->present); c++)
      memcpy(waiting->cells + c * waiting->stride + held->count, results->cells + c * results->stride + done,
             (size_t)count * 8);
    held->count += count;
    if (held->count == waiting->stride) FS_TRY(flush(gather));
  }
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
