/* Cuts a job into chunks. */
#ifndef FS_PLAN_H
#define FS_PLAN_H

#include "engine/backend.h"

typedef struct {
  const fs_job *job;
  int regular_slots, large_slots;
  int64_t chunk_levels;   /* a chunk of several systems has at most this many */
  int64_t regular_levels; /* a regular slot holds this many */
  int64_t piece_levels, slot_items;
  fs_capacity regular, large, piece;
  int64_t range, item; /* the next item to hand out */
  fs_slot *leader;     /* the slot whose system still has points to hand out */
} fs_plan;

/* Sizes the slots for a job, and starts at its first item. */
fs_plan fs_plan_job(const fs_job *job, int64_t chunk_bytes, fs_layout layout);

static inline bool fs_plan_is_done(const fs_plan *plan) {
  return plan->range == plan->job->range_count;
}

/* Whether the next chunk needs a large slot. */
bool fs_plan_needs_large(const fs_plan *plan);

/* Puts the next chunk in a free slot of that kind. */
void fs_plan_next(fs_plan *plan, fs_slot *slot);

#endif
