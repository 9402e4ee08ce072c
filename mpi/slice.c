#include "mpi/slice.h"

enum { OVERHEAD = 32 }; /* what solving a system costs beside its levels, counted in levels */

/* Each rank gets up to this many turns, none of fewer levels than would repay a launch and a write. */
enum { MOST_ROUNDS = 32, LEAST_TURN = 1 << 16 };

/* The cost of all items before this one. */
static long double cost_before(const fermisolve_problem *problem, int64_t item) {
  const int64_t system = item / problem->points;
  const int64_t point = item % problem->points;
  const int64_t first_level = fs_problem_first_level(problem, system);
  const long double cost = (long double)(first_level + OVERHEAD * system) * problem->points;
  if (!point) return cost;
  const int64_t length = fs_problem_first_level(problem, system + 1) - first_level;
  return cost + (long double)point * (length + OVERHEAD);
}

static long double cost_of(const fermisolve_problem *problem, fs_range items) {
  return cost_before(problem, items.first + items.count) - cost_before(problem, items.first);
}

/* How many items from the start of the range come nearest to that cost. At least one, unless nothing is due.
 */
static int64_t items_for_cost(const fermisolve_problem *problem, int ranks, fs_range items,
                              long double cost) {
  if (cost < 1) return 0;
  const long double goal = cost + cost_before(problem, items.first);
  int64_t low = items.first;
  int64_t high = items.first + items.count;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (cost_before(problem, middle) + cost_before(problem, middle + 1) < 2 * goal)
      low = middle + 1;
    else
      high = middle;
  }
  int64_t end = fs_larger(items.first + 1, low);
  /* Each piece of a band model would make all of its levels again. */
  if (problem->interpolation && problem->systems >= ranks)
    end = fs_smaller(fs_divide_up(end, problem->points) * problem->points, items.first + items.count);
  return end - items.first;
}

/* In each round, each rank takes what brings it level with an even part of the work so far. So one that drew
 * a long system sits out. Every rank plays the whole deal. `cost_dealt` has a zero for each rank. */
static void deal(const fs_world *world, const fermisolve_problem *problem, const fs_range *ranges,
                 int64_t count, long double *cost_dealt, fs_slice *slice) {
  long double total = 0;
  for (int64_t r = 0; r < count; r++) total += cost_of(problem, ranges[r]);
  const int64_t affordable_rounds = fs_smaller(MOST_ROUNDS, (int64_t)(total / world->size / LEAST_TURN));
  const int64_t turns = world->size == 1 ? 1 : fs_larger(1, affordable_rounds) * world->size;

  int64_t turn = 0;
  for (int64_t r = 0; r < count; r++)
    for (fs_range left = ranges[r]; left.count;) {
      const int64_t rank = turn % world->size;
      const int64_t round = turn / world->size;
      const long double due = total * (round + 1) / turns - cost_dealt[rank];
      const fs_range taken = {.first = left.first,
                              .count = turn == turns - 1 ? left.count
                                                         : items_for_cost(problem, world->size, left, due)};
      cost_dealt[rank] += cost_of(problem, taken);
      slice->items_of_all += taken.count;
      if (rank < world->rank) slice->items_before += taken.count;
      if (rank == world->rank && taken.count) slice->ranges[slice->range_count++] = taken;
      left.first += taken.count;
      left.count -= taken.count;
      if (left.count) turn++; /* otherwise the turn goes on in the next range */
    }
}

int fs_take_slice(const fs_world *world, const fermisolve_problem *problem, const fs_range *ranges,
                  int64_t count, fs_slice *slice) {
  long double *cost_dealt = calloc((size_t)world->size, sizeof *cost_dealt);
  *slice = (fs_slice){.ranges = fs_allocate(count + (int64_t)MOST_ROUNDS * world->size, sizeof(fs_range))};
  const bool allocated = cost_dealt && slice->ranges;
  if (allocated) deal(world, problem, ranges, count, cost_dealt, slice);
  free(cost_dealt);
  return allocated ? 0 : fs_out_of_memory("this rank's slice");
}
