#include "mpi/gather.h"
#include "common.h"
#include <mpi.h>
#include <stdio.h>

enum { MESSAGE_BYTES = 1 << 20 };
enum { TAG_RECORDS = 1, TAG_RELEASE };
typedef enum { BYTES, DONE, FINISHED, GAVE_UP } kind;

/* A message is a run of these, each with its bytes. */
typedef struct {
  int64_t kind, solved;
  fs_range range; /* of bytes in the file, which follow, or of items */
} header;

int fs_gather_init(fs_gather *gather, const fs_world *world, fs_outlet outlet, double interval) {
  *gather = (fs_gather){world,
                        outlet,
                        malloc(MESSAGE_BYTES),
                        .interval = interval,
                        .saved_at = fs_seconds(),
                        .told_at = fs_seconds()};
  return gather->message ? 0 : fs_out_of_memory("messages");
}

void fs_gather_free(fs_gather *gather) {
  fs_shared_close(&gather->file);
  free(gather->message);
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
  if (gather->outlet_error || !range.count) return gather->outlet_error;
  if (what == BYTES)
    return note_outlet(gather, outlet->write(outlet->target, data, range.count, range.first));
  outlet->mark(outlet->target, range);
  return 0;
}

/* Napping leaves the cores to threads that still work; a blocking call would spin. */
static void send_message(fs_gather *gather) {
  MPI_Request request;
  int taken = 0;
  MPI_Issend(gather->message, (int)gather->filled, MPI_BYTE, 0, TAG_RECORDS, MPI_COMM_WORLD, &request);
  for (MPI_Request_get_status(request, &taken, MPI_STATUS_IGNORE); !taken;
       MPI_Request_get_status(request, &taken, MPI_STATUS_IGNORE))
    fs_nap(50);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  gather->sent += gather->filled;
  gather->filled = 0;
  gather->told_at = fs_seconds();
}

/* Above rank 0, any bytes must fit in one message. */
static int pass_on(fs_gather *gather, kind what, fs_range range, const void *data) {
  if (gather->world->rank == 0) return put(gather, what, range, data);
  const int64_t bytes = what == BYTES ? range.count : 0;
  if (gather->filled + (int64_t)sizeof(header) + bytes > MESSAGE_BYTES) send_message(gather);
  memcpy(gather->message + gather->filled, &(header){what, gather->solved, range}, sizeof(header));
  if (bytes) memcpy(gather->message + gather->filled + sizeof(header), data, (size_t)bytes);
  gather->filled += (int64_t)sizeof(header) + bytes;
  gather->solved = 0;
  return 0;
}

int fs_gather_write(void *target, const void *data, int64_t bytes, int64_t offset) {
  fs_gather *gather = target;
  if (gather->file) return fs_shared_write(gather->file, data, bytes, offset);
  const int64_t most = gather->world->rank == 0 ? bytes : MESSAGE_BYTES - (int64_t)sizeof(header);
  for (int64_t done = 0; done < bytes; done += most)
    FS_TRY(pass_on(gather, BYTES, (fs_range){offset + done, fs_smaller(most, bytes - done)},
                   (const char *)data + done));
  return 0;
}

/* Rank 0 cannot flush another host's cache, so it hears of items only once they are on disk. */
static int save(fs_gather *gather) {
  const int count = gather->unsaved_count;
  gather->unsaved_count = 0;
  if (count) FS_TRY(fs_shared_sync(gather->file));
  for (int i = 0; i < count; i++) FS_TRY(pass_on(gather, DONE, gather->unsaved[i], NULL));
  gather->saved_at = fs_seconds();
  return 0;
}

int fs_gather_done(void *target, fs_range items) {
  fs_gather *gather = target;
  gather->solved += items.count;
  if (!gather->file) return pass_on(gather, DONE, items, NULL);
  fs_range *last = gather->unsaved + fs_larger(0, gather->unsaved_count - 1);
  if (gather->unsaved_count && last->first + last->count == items.first)
    last->count += items.count;
  else
    gather->unsaved[gather->unsaved_count++] = items;
  return gather->unsaved_count == FS_MOST_UNSAVED ? save(gather) : 0;
}

/* On rank 0: takes one message if one is there. */
static bool receive(fs_gather *gather) {
  int arrived = 0, size = 0;
  MPI_Status status;
  if (gather->finished_ranks < gather->world->size - 1)
    MPI_Iprobe(MPI_ANY_SOURCE, TAG_RECORDS, MPI_COMM_WORLD, &arrived, &status);
  if (!arrived) return false;
  MPI_Get_count(&status, MPI_BYTE, &size);
  MPI_Recv(gather->message, size, MPI_BYTE, status.MPI_SOURCE, TAG_RECORDS, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  for (const char *at = gather->message; at < gather->message + size;) {
    header head;
    memcpy(&head, at, sizeof head);
    if (head.kind == GAVE_UP) release_all(gather);
    gather->finished_ranks += head.kind >= FINISHED;
    gather->solved += head.solved;
    put(gather, (kind)head.kind, head.range, at + sizeof head);
    at += (int64_t)sizeof head + (head.kind == BYTES ? head.range.count : 0);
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
  if (gather->file && fs_seconds() - gather->saved_at >= gather->interval) FS_TRY(save(gather));
  const double silence = fs_seconds() - gather->told_at;
  if (gather->solved && silence >= 2) pass_on(gather, DONE, (fs_range){0, 0}, NULL); /* for the progress */
  if (gather->filled && silence >= fmin(1, gather->interval)) send_message(gather);
  serve(gather);
  return gather->released ? FS_STOPPED : 0;
}

int fs_gather_finish(fs_gather *gather, int code) {
  const fs_world *world = gather->world;
  char message[FS_MESSAGE_SIZE];
  snprintf(message, sizeof message, "%s", fermisolve_last_error());
  const int unsaved = save(gather);
  if (unsaved && (!code || code == FS_STOPPED))
    code = unsaved, snprintf(message, sizeof message, "%s", fermisolve_last_error());
  fs_shared_close(&gather->file);
  if (world->rank > 0) {
    pass_on(gather, code ? GAVE_UP : FINISHED, (fs_range){0, 0}, NULL);
    send_message(gather);
  } else if (code) {
    release_all(gather);
  }
  while (world->rank > 0 ? !gather->released : gather->finished_ranks < world->size - 1) {
    serve(gather);
    fs_nap(world->rank > 0 ? 500 : 50);
  }
  if (world->rank == 0) release_all(gather);
  return fs_world_agree(world, gather->outlet_error
                                   ? fs_fail(gather->outlet_error, "%s", gather->outlet_message)
                                   : fs_fail(code, "%s", message));
}
