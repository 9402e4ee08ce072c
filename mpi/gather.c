#include "mpi/gather.h"
#include "mpi/ranks.h"

enum { MESSAGE_BYTES = 1 << 20 };
enum { TAG_RECORDS = 1, TAG_RELEASE };
typedef enum { BYTES, DONE, FINISHED, GAVE_UP } record_kind;

/* A message is a run of records. Each is one of these, and for the kind BYTES those bytes. */
typedef struct {
  int64_t kind;
  int64_t solved; /* items, since the rank's last record */
  fs_range range; /* of bytes in the file, or of items */
} record_header;

static const fs_range nothing = {.first = 0, .count = 0};

int fs_gather_init(fs_gather *gather, const fs_world *world, fs_outlet outlet, double interval) {
  *gather = (fs_gather){.world = world,
                        .outlet = outlet,
                        .message = malloc(MESSAGE_BYTES),
                        .interval = interval,
                        .saved_at = fs_seconds(),
                        .told_at = fs_seconds()};
  return gather->message ? 0 : fs_out_of_memory("messages");
}

void fs_gather_free(fs_gather *gather) {
  free(gather->message);
}

/* Rank 0 sends each other rank exactly one release: early to stop it, or else at the end. */
static void release_all(fs_gather *gather) {
  if (gather->released) return;
  for (int rank = 1; rank < gather->world->size; rank++) fs_mpi_signal(rank, TAG_RELEASE);
  gather->released = true;
}

static int note_outlet_error(fs_gather *gather, int error) {
  fs_keep_error(&gather->outlet_error, error);
  if (error) release_all(gather);
  return error;
}

/* On rank 0. After the outlet fails, what still arrives is dropped. */
static int take_record(fs_gather *gather, record_kind kind, fs_range range, const void *data) {
  const fs_outlet *outlet = &gather->outlet;
  if (gather->outlet_error.code || !range.count) return gather->outlet_error.code;
  if (kind == BYTES)
    return note_outlet_error(gather, outlet->write(outlet->target, data, range.count, range.first));
  outlet->mark(outlet->target, range);
  return 0;
}

static void send_message(fs_gather *gather) {
  fs_mpi_send_and_wait(gather->message, (int)gather->filled, 0, TAG_RECORDS);
  gather->sent += gather->filled;
  gather->filled = 0;
  gather->told_at = fs_seconds();
}

/* Gets a record to rank 0. From another rank, its bytes must fit in one message. */
static int pass_on(fs_gather *gather, record_kind kind, fs_range range, const void *data) {
  if (gather->world->rank == 0) return take_record(gather, kind, range, data);
  const record_header header = {.kind = kind, .solved = gather->solved, .range = range};
  const int64_t bytes = kind == BYTES ? range.count : 0;
  assert((int64_t)sizeof header + bytes <= MESSAGE_BYTES);
  if (gather->filled + (int64_t)sizeof header + bytes > MESSAGE_BYTES) send_message(gather);
  memcpy(gather->message + gather->filled, &header, sizeof header);
  if (bytes) memcpy(gather->message + gather->filled + sizeof header, data, (size_t)bytes);
  gather->filled += (int64_t)sizeof header + bytes;
  gather->solved = 0;
  return 0;
}

int fs_gather_write(void *target, const void *data, int64_t bytes, int64_t offset) {
  fs_gather *gather = target;
  if (gather->writes_own) return gather->outlet.write(gather->outlet.target, data, bytes, offset);
  const int64_t most = gather->world->rank == 0 ? bytes : MESSAGE_BYTES - (int64_t)sizeof(record_header);
  for (int64_t done = 0; done < bytes; done += most) {
    const fs_range range = {.first = offset + done, .count = fs_smaller(most, bytes - done)};
    FS_TRY(pass_on(gather, BYTES, range, (const char *)data + done));
  }
  return 0;
}

/* Rank 0 cannot flush another host's cache, so it hears of items only once they are on disk. */
static int save(fs_gather *gather) {
  const int count = gather->unsaved_count;
  gather->unsaved_count = 0;
  if (count) FS_TRY(gather->outlet.sync(gather->outlet.target));
  for (int i = 0; i < count; i++) FS_TRY(pass_on(gather, DONE, gather->unsaved[i], NULL));
  gather->saved_at = fs_seconds();
  return 0;
}

int fs_gather_done(void *target, fs_range items) {
  fs_gather *gather = target;
  gather->solved += items.count;
  if (!gather->writes_own) return pass_on(gather, DONE, items, NULL);
  fs_range *last = gather->unsaved + fs_larger(0, gather->unsaved_count - 1);
  if (gather->unsaved_count && last->first + last->count == items.first)
    last->count += items.count;
  else
    gather->unsaved[gather->unsaved_count++] = items;
  return gather->unsaved_count == FS_MOST_UNSAVED ? save(gather) : 0;
}

static bool all_others_finished(const fs_gather *gather) {
  return gather->finished_ranks == gather->world->size - 1;
}

/* On rank 0: takes one message, and returns whether one was there. */
static bool receive(fs_gather *gather) {
  if (all_others_finished(gather)) return false;
  const int size = fs_mpi_receive(gather->message, TAG_RECORDS);
  if (size < 0) return false;
  for (const char *at = gather->message; at < gather->message + size;) {
    record_header header;
    memcpy(&header, at, sizeof header);
    at += sizeof header;
    if (header.kind == GAVE_UP) release_all(gather);
    if (header.kind == GAVE_UP || header.kind == FINISHED) gather->finished_ranks++;
    gather->solved += header.solved;
    take_record(gather, (record_kind)header.kind, header.range, at);
    if (header.kind == BYTES) at += header.range.count;
  }
  return true;
}

/* On rank 0: takes messages for up to 5 ms, which leaves time for its own results. */
static void serve_others(fs_gather *gather) {
  const double until = fs_seconds() + 0.005;
  while (receive(gather) && fs_seconds() < until) continue;
  if (!gather->outlet_error.code) note_outlet_error(gather, gather->outlet.tick(gather->outlet.target));
}

static void listen_for_release(fs_gather *gather) {
  if (!gather->released) gather->released = fs_mpi_receive(NULL, TAG_RELEASE) >= 0;
}

int fs_gather_poll(fs_gather *gather) {
  if (gather->writes_own && fs_seconds() - gather->saved_at >= gather->interval) FS_TRY(save(gather));
  const double silence = fs_seconds() - gather->told_at;
  if (gather->solved && silence >= 2) pass_on(gather, DONE, nothing, NULL); /* for the progress */
  if (gather->filled && silence >= fmin(1, gather->interval)) send_message(gather);
  if (gather->world->rank == 0)
    serve_others(gather);
  else
    listen_for_release(gather);
  return gather->released ? FERMISOLVE_STOPPED : 0;
}

static void finish_on_rank_0(fs_gather *gather, bool gave_up) {
  if (gave_up) release_all(gather);
  while (!all_others_finished(gather)) {
    serve_others(gather);
    fs_nap(50);
  }
  release_all(gather);
}

static void finish_on_other_rank(fs_gather *gather, bool gave_up) {
  pass_on(gather, gave_up ? GAVE_UP : FINISHED, nothing, NULL);
  send_message(gather);
  while (!gather->released) {
    listen_for_release(gather);
    fs_nap(500);
  }
}

int fs_gather_finish(fs_gather *gather, int code) {
  fs_kept_error own = {0};
  fs_keep_error(&own, code);
  fs_keep_error(&own, save(gather));
  if (gather->world->rank == 0)
    finish_on_rank_0(gather, own.code != 0);
  else
    finish_on_other_rank(gather, own.code != 0);
  return fs_world_agree(gather->world,
                        fs_kept_code(gather->outlet_error.code ? &gather->outlet_error : &own));
}
