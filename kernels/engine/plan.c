#include "engine/plan.h"

/* Regular slots grow to hold a system of up to this size. Longer ones get the few large slots. */
#define LARGEST_REGULAR_BYTES (16 * FS_MIB)

/* Over this size there is only one large slot, so that a system may take most of a GPU's memory. */
#define LARGEST_DOUBLED_BYTES (1024 * FS_MIB)

static fs_capacity capacity_for(const fs_job *job, int64_t levels, int64_t items) {
  int64_t scalars = job->whole.offsets ? 1 : 0;
  for (int input = 0; input < FS_INPUTS; input++)
    if (job->whole.inputs[input].data) scalars++;
  fs_capacity capacity = {.occupation_bytes = job->occupations ? levels * 8 : 0,
                          .result_bytes = items * 8 * fs_table_width(&job->columns),
                          .scalar_bytes = (items + 1) * 8 * scalars};
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) capacity.array_bytes[a] = levels * fs_bytes_per_level(job, a);
  return capacity;
}

static void skip_finished_ranges(fs_plan *plan) {
  const fs_range *ranges = plan->job->ranges;
  while (!fs_plan_is_done(plan) && plan->item >= ranges[plan->range].first + ranges[plan->range].count) {
    plan->range++;
    if (!fs_plan_is_done(plan)) plan->item = ranges[plan->range].first;
  }
}

/* What the job's ranges hold. */
typedef struct {
  int64_t items, levels;
  int64_t longest, longest_regular; /* of all systems, and of those that a regular slot may take */
} job_size;

static job_size measure_job(const fs_job *job, int64_t most_regular_levels) {
  const fs_batch *whole = &job->whole;
  job_size size = {0};
  for (const fs_range *range = job->ranges; range < job->ranges + job->range_count; range++) {
    if (range->count == 0) continue;
    const int64_t first = range->first / whole->points;
    const int64_t end = fs_divide_up(range->first + range->count, whole->points);
    size.items += range->count;
    size.levels += fs_first_level(whole, end) - fs_first_level(whole, first);
    for (int64_t system = first; system < (whole->offsets ? end : first + 1); system++) {
      const int64_t length = fs_levels_of(whole, system).count;
      size.longest = fs_larger(size.longest, length);
      if (length <= most_regular_levels) size.longest_regular = fs_larger(size.longest_regular, length);
    }
  }
  return size;
}

fs_plan fs_plan_job(const fs_job *job, int64_t chunk_bytes, fs_layout layout) {
  const fs_batch *whole = &job->whole;
  const int64_t level_bytes = fs_all_bytes_per_level(job);
  const int64_t chunk_levels = fs_larger(1, chunk_bytes / level_bytes);
  const int64_t most_regular_levels = fs_larger(chunk_levels, LARGEST_REGULAR_BYTES / level_bytes);
  const job_size size = measure_job(job, most_regular_levels);

  fs_plan plan = {.job = job,
                  .chunk_levels = fs_smaller(chunk_levels, size.levels),
                  .item = job->range_count ? job->ranges[0].first : 0};
  plan.regular_levels = fs_larger(1, fs_larger(plan.chunk_levels, size.longest_regular));
  plan.piece_levels =
      layout.piece_bytes ? fs_larger(1, layout.piece_bytes / level_bytes) : plan.regular_levels;
  plan.slot_items = fs_smaller(layout.items, size.items);
  if (!whole->offsets) {
    const int64_t systems_in_chunk = fs_larger(1, plan.chunk_levels / fs_larger(1, size.longest));
    plan.slot_items = fs_smaller(plan.slot_items, systems_in_chunk * whole->points);
  }
  plan.regular = capacity_for(job, plan.regular_levels, plan.slot_items);
  plan.large = capacity_for(job, size.longest, fs_smaller(plan.slot_items, whole->points));
  plan.piece =
      capacity_for(job, fs_smaller(plan.piece_levels, fs_larger(plan.regular_levels, size.longest)), 0);

  if (size.longest > most_regular_levels) {
    const bool one_is_enough =
        size.levels < 2 * size.longest || size.longest * level_bytes > LARGEST_DOUBLED_BYTES;
    plan.large_slots = one_is_enough ? 1 : FS_LARGE_SLOTS;
  }
  const int64_t most_chunks =
      size.items ? 2 * (size.levels / plan.regular_levels) + size.items / plan.slot_items + 1 : 0;
  plan.regular_slots = (int)fs_smaller(fs_smaller(layout.slots, FS_MAX_SLOTS), most_chunks);
  skip_finished_ranges(&plan);
  return plan;
}

bool fs_plan_needs_large(const fs_plan *plan) {
  const fs_batch *whole = &plan->job->whole;
  return !plan->leader && fs_levels_of(whole, plan->item / whole->points).count > plan->regular_levels;
}

/* The first system after `first` whose levels the chunk cannot hold, or `end`. */
static int64_t end_of_levels(const fs_plan *plan, int64_t first, int64_t end) {
  const fs_batch *whole = &plan->job->whole;
  if (!whole->offsets)
    return fs_smaller(end, first + fs_larger(1, plan->chunk_levels / fs_larger(1, whole->length)));
  int64_t next = first + 1;
  while (next < end && whole->offsets[next + 1] - whole->offsets[first] <= plan->chunk_levels) next++;
  return next;
}

void fs_plan_next(fs_plan *plan, fs_slot *slot) {
  const fs_job *job = plan->job;
  const int64_t points = job->whole.points;
  const int64_t range_end = job->ranges[plan->range].first + job->ranges[plan->range].count;
  const int64_t item_limit = fs_smaller(range_end, plan->item + plan->slot_items);

  /* The chunk is systems [first, end). It ends inside a system only if that is its one system, or the range
   * does. */
  const int64_t first = plan->item / points;
  int64_t end = item_limit == range_end ? fs_divide_up(item_limit, points) : item_limit / points;
  if (plan->leader || end <= first) end = first + 1;
  end = end_of_levels(plan, first, fs_end_of_method(&job->methods, first, end));

  slot->items = (fs_range){.first = plan->item, .count = fs_smaller(item_limit, end * points) - plan->item};
  slot->batch = job->whole;
  fs_narrow_batch(&slot->batch, slot->items);
  fs_use_method_of(&job->methods, first, &slot->batch);
  slot->levels = (fs_range){.first = fs_first_level(&job->whole, first), .count = slot->batch.level_count};
  assert(plan->leader ||
         slot->levels.count * fs_level_size(&job->whole) <= slot->capacity.array_bytes[FS_LEVELS]);

  plan->item += slot->items.count;
  const bool more_points = plan->item < fs_smaller(range_end, end * points);
  slot->owner = plan->leader ? plan->leader : slot;
  slot->pieces = plan->leader ? 0 : fs_larger(1, fs_divide_up(slot->levels.count, plan->piece_levels));
  slot->pieces_taken = 0;
  slot->pieces_read = 0;
  slot->loaded = false;
  slot->claimed = false;
  slot->launched = false;
  slot->solitary = slot->pieces == 1 && !more_points;
  /* A slot is used by its own chunk, and by each follower from when it becomes the next to plan. */
  slot->users = 1;
  if (more_points) slot->owner->users++;
  plan->leader = more_points ? slot->owner : NULL;
  skip_finished_ranges(plan);
}
