#include "engine/plan.h"

static fs_capacity capacity_for(const fs_job *job, int64_t levels, int64_t items) {
  return (fs_capacity){levels * fs_level_size(&job->whole), job->level_weights ? levels * 8 : 0,
                       job->occupations ? levels * 8 : 0, items * 8 * fs_table_width(job->columns), items};
}

static void skip_finished_ranges(fs_plan *plan) {
  const fs_range *ranges = plan->job->ranges;
  while (!fs_plan_is_done(plan) && plan->item >= ranges[plan->range].first + ranges[plan->range].count) {
    plan->range++;
    if (!fs_plan_is_done(plan)) plan->item = ranges[plan->range].first;
  }
}

fs_plan fs_plan_job(const fs_job *job, int64_t chunk_bytes, fs_layout layout) {
  const fs_batch *whole = &job->whole;
  int64_t points = whole->points, level_bytes = fs_level_size(whole) + (job->level_weights ? 8 : 0);
  int64_t chunk_levels = fs_larger(1, chunk_bytes / level_bytes);
  int64_t modest = fs_larger(chunk_levels, 16 * FS_MIB / level_bytes); /* regular slots grow up to this */
  int64_t items = 0, levels = 0, longest = 0, longest_modest = 0;
  for (int64_t r = 0; r < job->range_count; r++) {
    if (job->ranges[r].count == 0) continue;
    int64_t first = job->ranges[r].first / points,
            end = fs_divide_up(job->ranges[r].first + job->ranges[r].count, points);
    items += job->ranges[r].count;
    levels += fs_first_level(whole, end) - fs_first_level(whole, first);
    for (int64_t system = first; system < (whole->offsets ? end : first + 1); system++) {
      int64_t length = fs_levels_of(whole, system).count;
      longest = fs_larger(longest, length);
      if (length <= modest) longest_modest = fs_larger(longest_modest, length);
    }
  }

  fs_plan plan = {.job = job,
                  .chunk_levels = fs_smaller(chunk_levels, levels),
                  .item = job->range_count ? job->ranges[0].first : 0};
  plan.regular_levels = fs_larger(1, fs_larger(plan.chunk_levels, longest_modest));
  plan.piece_levels = layout.piece_bytes ? layout.piece_bytes / level_bytes : plan.regular_levels;
  int64_t slot_items = fs_smaller(layout.items, items);
  if (!whole->offsets)
    slot_items = fs_smaller(slot_items, fs_larger(1, plan.chunk_levels / fs_larger(1, longest)) * points);
  plan.regular = capacity_for(job, plan.regular_levels, slot_items);
  plan.large = capacity_for(job, longest, fs_smaller(slot_items, points));
  plan.piece = capacity_for(job, fs_smaller(plan.piece_levels, fs_larger(plan.regular_levels, longest)), 0);
  plan.large_slots = longest <= modest                                               ? 0
                     : levels < 2 * longest || longest * level_bytes > 1024 * FS_MIB ? 1
                                                                                     : FS_LARGE_SLOTS;
  int64_t chunks = items ? 2 * (levels / plan.regular_levels) + items / slot_items + 1 : 0;
  plan.regular_slots = (int)fs_smaller(fs_smaller(layout.slots, FS_MAX_SLOTS), chunks);
  skip_finished_ranges(&plan);
  return plan;
}

bool fs_plan_needs_large(const fs_plan *plan) {
  const fs_batch *whole = &plan->job->whole;
  return !plan->leader && fs_levels_of(whole, plan->item / whole->points).count > plan->regular_levels;
}

/* The first system after `first` that the chunk cannot hold, or `end`. */
static int64_t chunk_end(const fs_plan *plan, int64_t first, int64_t end, fs_batch *batch) {
  const fs_batch *whole = &plan->job->whole;
  if (!whole->offsets)
    return fs_smaller(end, first + fs_larger(1, plan->chunk_levels / fs_larger(1, whole->length)));
  batch->length = batch->shortest = fs_levels_of(whole, first).count;
  int64_t next = first + 1;
  for (; next < end && whole->offsets[next + 1] - whole->offsets[first] <= plan->chunk_levels; next++) {
    batch->length = fs_larger(batch->length, fs_levels_of(whole, next).count);
    batch->shortest = fs_smaller(batch->shortest, fs_levels_of(whole, next).count);
  }
  return next;
}

void fs_plan_next(fs_plan *plan, fs_slot *slot) {
  const fs_batch *whole = &plan->job->whole;
  const fs_range *range = &plan->job->ranges[plan->range];
  int64_t points = whole->points, first = plan->item / points, range_end = range->first + range->count;
  int64_t limit = fs_smaller(range_end, plan->item + plan->regular.items);
  int64_t end = plan->leader
                    ? first + 1
                    : fs_larger(first + 1, limit == range_end ? fs_divide_up(limit, points) : limit / points);
  slot->batch = *whole;
  slot->batch.method = *fs_method_of(plan->job, first);
  slot->batch.method.properties = whole->method.properties;
  slot->batch.method.mu_given = whole->method.mu_given;
  for (int64_t next = first + 1; plan->job->method_of && next < end; next++)
    if (plan->job->method_of[next] != plan->job->method_of[first]) end = next;
  end = chunk_end(plan, first, end, &slot->batch);
  slot->systems = end - first;
  slot->items = (fs_range){plan->item, fs_smaller(limit, end * points) - plan->item};
  slot->levels =
      (fs_range){fs_first_level(whole, first), fs_first_level(whole, end) - fs_first_level(whole, first)};
  slot->batch.first_item = plan->item - first * points;
  slot->batch.items = slot->items.count;
  if (whole->offsets) slot->batch.offsets += first;
  for (int c = 0; c < FS_INPUTS; c++)
    if (whole->inputs[c].data) slot->batch.inputs[c].data += first * whole->inputs[c].stride;

  plan->item += slot->items.count;
  bool more_points = plan->item < fs_smaller(range_end, end * points);
  slot->owner = plan->leader ? plan->leader : slot;
  slot->pieces = plan->leader ? 0 : fs_larger(1, fs_divide_up(slot->levels.count, plan->piece_levels));
  slot->pieces_taken = slot->pieces_read = 0;
  slot->loaded = slot->claimed = slot->launched = false;
  slot->solitary = slot->pieces == 1 && !more_points;
  /* A slot is used by its own chunk, and by each follower from when it becomes the next to plan. */
  slot->users = 1;
  if (more_points) slot->owner->users++;
  plan->leader = more_points ? slot->owner : NULL;
  skip_finished_ranges(plan);
}
