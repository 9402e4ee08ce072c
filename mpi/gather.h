/* Brings every rank's bytes to the report while the run goes on, and carries a stop or a fault back.
 *
 * Either rank 0 receives and writes them, in synchronous messages of up to 1 MiB, so that its memory does not
 * depend on the job and no count nears 2^31. Or each rank writes its own, and tells rank 0 only which items
 * are safe on disk. */
#ifndef FS_GATHER_H
#define FS_GATHER_H

#include "mpi/world.h"

/* The report. `write` and `sync` run on the ranks that write, and the other two on rank 0. */
typedef struct {
  void *target;
  int (*write)(void *target, const void *data, int64_t bytes, int64_t offset);
  int (*sync)(void *target);
  void (*mark)(void *target, fs_range items);
  int (*tick)(void *target); /* runs often, to keep checkpoints and progress going */
} fs_outlet;

enum { FS_MOST_UNSAVED = 256 };

typedef struct {
  const fs_world *world;
  fs_outlet outlet;
  char *message;  /* on rank 0 the last one received, and elsewhere the next */
  int64_t filled; /* its bytes */
  int64_t solved; /* items: on rank 0 all that it has heard of, and elsewhere those that it has not */
  int64_t sent;   /* bytes, to rank 0 */
  int finished_ranks;
  bool released; /* rank 0 has told the others to stop, or this rank has heard so */
  fs_kept_error outlet_error;

  bool writes_own; /* this rank writes its own bytes; the caller may set it before the first */
  fs_range unsaved[FS_MOST_UNSAVED]; /* its items that may not be on disk yet */
  int unsaved_count;
  double interval, saved_at, told_at; /* seconds */
} fs_gather;

/* Local. A rank that writes for itself saves about every `interval` seconds. The gather is to be freed after
 * an error too. */
int fs_gather_init(fs_gather *gather, const fs_world *world, fs_outlet outlet, double interval);
void fs_gather_free(fs_gather *gather);

/* Local. These two make an fs_sink, whose target is the gather. */
int fs_gather_write(void *target, const void *data, int64_t bytes, int64_t offset);
int fs_gather_done(void *target, fs_range items);

/* Local. Returns FERMISOLVE_STOPPED once another rank has stopped or failed. */
int fs_gather_poll(fs_gather *gather);

/* Collective: each rank calls it once, with how its own work ended. It returns when all results have reached
 * the report, with the code that the ranks agree on. */
int fs_gather_finish(fs_gather *gather, int code);

#endif
