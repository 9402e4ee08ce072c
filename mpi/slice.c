/* Shares the work among ranks. */
#include "common.h"
#include "mpi/world.h"

enum { OVERHEAD = 32 }; /* what solving a system costs beside its levels, counted in levels */

/* Each rank gets up to this many turns, none of fewer levels than would repay a launch and a write. */
enum { ROUNDS = 32, LEAST_TURN = 1 << 16 };

/* The cost of all items before this one. */
static long double cost_before(const fs_batch *whole, int64_t item) {
  int64_t points = whole->points, system = item / points, point = item % points;
  long double cost = (long double)(fs_first_level(whole, system) + OVERHEAD * system) * points;
  return point ? cost + (long double)point * (fs_levels_of(whole, system).count + OVERHEAD) : cost;
}

/* The first item of the range whose middle lies at or past `cost`, counted from the range's start. */
static int64_t cut(const fs_batch *whole, fs_range range, long double cost) {
  int64_t low = range.first, high = range.first + range.count;
  cost += cost_before(whole, range.first);
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (cost_before(whole, middle) + cost_before(whole, middle + 1) < 2 * cost)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static long double cost_of(const fs_batch *whole, fs_range range) {
  return cost_before(whole, range.first + range.count) - cost_before(whole, range.first);
}

/* A rank's share so far. */
typedef struct {
  long double cost;
  int64_t items;
} hand;

/* In each round, each rank takes what brings it level with an even share of the work so far. So one that drew
 * a long system sits out. Every rank plays the whole deal. */
static int64_t deal(const fs_world *world, const fs_batch *whole, const fs_range *ranges, int64_t count,
                    hand *hands, fs_range *own) {
  long double total = 0;
  for (int64_t r = 0; r < count; r++) total += cost_of(whole, ranges[r]);
  const int64_t rounds =
      world->size == 1 ? 1 : fs_larger(1, fs_smaller(ROUNDS, (int64_t)(total / world->size / LEAST_TURN)));
  int64_t kept = 0, turn = 0, turns = rounds * world->size;
  for (int64_t r = 0; r < count; r++)
    for (int64_t first = ranges[r].first, last = first + ranges[r].count, end; first < last; first = end) {
      const int64_t rank = turn % world->size, round = turn / world->size;
      const long double due = total * (round + 1) / turns - hands[rank].cost;
      end = turn == turns - 1 ? last
            : due < 1         ? first
                              : fs_larger(first + 1, cut(whole, (fs_range){first, last - first}, due));
      turn += end < last;
      hands[rank].cost += cost_of(whole, (fs_range){first, end - first});
      hands[rank].items += end - first;
      if (rank == world->rank && end > first) own[kept++] = (fs_range){first, end - first};
    }
  return kept;
}

int fs_take_share(const fs_world *world, const fs_batch *whole, fs_range **ranges, int64_t *count,
                  int64_t *before) {
  hand *hands = calloc((size_t)world->size, sizeof *hands);
  fs_range *own = fs_allocate(*count + (int64_t)ROUNDS * world->size, sizeof *own);
  if (hands && own) *count = deal(world, whole, *ranges, *count, hands, own);
  *before = 0;
  for (int rank = 0; hands && rank < world->rank; rank++) *before += hands[rank].items;
  free(*ranges);
  free(hands);
  *ranges = own;
  return hands && own ? 0 : fs_out_of_memory("this rank's share");
}
