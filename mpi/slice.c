/* Shares the work among ranks. */
#include "common.h"
#include "mpi/world.h"

enum { OVERHEAD = 32 }; /* what solving a system costs beside its levels, counted in levels */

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

int64_t fs_take_slice(const fs_world *world, const fs_batch *whole, fs_range *ranges, int64_t *count) {
  long double total = 0, passed = 0;
  for (int64_t r = 0; r < *count; r++) total += cost_of(whole, ranges[r]);
  long double from = total * world->rank / world->size, to = total * (world->rank + 1) / world->size;
  int64_t kept = 0, before = 0;
  for (int64_t r = 0; r < *count; r++) {
    fs_range range = ranges[r];
    int64_t first = cut(whole, range, from - passed), end = cut(whole, range, to - passed);
    if (end > first) ranges[kept++] = (fs_range){first, end - first};
    before += first - range.first;
    passed += cost_of(whole, range);
  }
  *count = kept;
  return before;
}
