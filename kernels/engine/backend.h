/* What the engine asks of a backend.
 *
 * A *chunk* is a run of whole systems that one launch solves. It lives in a *slot*, and arrives in *pieces*,
 * which worker threads read. If a system has more sweep points than a slot has room for results, further
 * slots *follow* the one that owns its levels. */
#ifndef FS_BACKEND_H
#define FS_BACKEND_H

#include "engine/engine.h"
#include "engine/stop.h"

typedef struct {
  int64_t array_bytes[FS_LEVEL_ARRAYS];
  int64_t occupation_bytes, result_bytes;
  int64_t scalar_bytes; /* the offsets, and the inputs that differ between systems */
} fs_capacity;

typedef struct fs_slot {
  fs_capacity capacity;
  void *buffers; /* the backend's */

  fs_batch batch;         /* the chunk; the backend adds the pointers to levels, weights and outputs */
  fs_range items, levels; /* within the job */
  struct fs_slot *owner;  /* of the levels: this slot, unless it follows another */
  bool solitary;          /* one piece and no followers, so one worker does it all */

  /* The backend sets these by the time it reports the slot finished. */
  double *cells; /* of fs_slot_table */
  double *occupations;

  /* The engine's, under its lock. */
  bool loaded, claimed, launched;
  int64_t pieces, pieces_taken, pieces_read;
  int users;
} fs_slot;

typedef struct {
  int index;
  fermisolve_timing busy;
} fs_worker;

/* How a backend wants a job cut up. */
typedef struct {
  int slots;
  int64_t items;       /* per slot */
  int64_t piece_bytes; /* 0: a whole regular slot */
} fs_layout;

typedef struct {
  /* Fills in engine->choices and engine->state. */
  int (*open)(fs_engine *engine);
  void (*close)(fs_engine *engine);
  fs_layout (*layout)(const fs_engine *engine, const fs_job *job);
  /* Gives an empty slot buffers for slot->capacity. `release` also takes a slot on which that failed. */
  int (*reserve)(fs_engine *engine, fs_slot *slot);
  void (*release)(fs_slot *slot);
  /* `end` waits for whatever is in flight and adds the device's times. It also follows a failed `begin`. */
  int (*begin)(fs_engine *engine, const fs_job *job, const fs_capacity *piece);
  int (*end)(fs_engine *engine, fermisolve_timing *timing);
  /* On workers: has the source fill a piece, given by its levels within the chunk; and learns that all are
   * filled. */
  int (*load)(fs_engine *engine, fs_worker *worker, fs_slot *slot, fs_range levels);
  int (*prepare)(fs_engine *engine, fs_slot *slot);
  int (*launch)(fs_engine *engine, fs_worker *worker, fs_slot *slot);
  /* Does not wait. */
  int (*finished)(fs_engine *engine, fs_slot *slot, bool *finished);
} fs_backend;

enum { FS_MAX_SLOTS = 256, FS_LARGE_SLOTS = 2 };

struct fs_engine {
  const fs_backend *backend;
  fermisolve_choices choices;
  void *state;
  fs_pool *pool;
  const fs_job *job;
  fs_stop stop; /* the run has failed or been stopped, so work in hand is wasted */
  fs_slot slots[FS_LARGE_SLOTS + FS_MAX_SLOTS]; /* the first are for systems too long for the others */
};

/* fs_piece_in, for levels that are counted from the start of a slot's chunk. */
fermisolve_piece fs_piece_of_chunk(const fs_job *job, const fs_slot *slot, fs_range levels,
                                   char *const *arrays, int64_t at);

/* Has the source fill a piece in host memory, and adds to the worker's time. */
int fs_read_piece(const fs_job *job, fs_worker *worker, const fermisolve_piece *piece);

/* How a slot's results lie in `cells`. */
fs_table fs_slot_table(const fs_job *job, const fs_slot *slot, double *cells);

/* The slot's chunk, with its levels in those arrays and its results going to `cells` and `occupations`. */
fs_batch fs_slot_batch(const fs_job *job, const fs_slot *slot, char *const *arrays, double *cells,
                       double *occupations);

extern const fs_backend fs_host_backend, fs_cuda_backend;

#endif
