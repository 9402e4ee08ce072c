/* A caller's problem: its defaults and its checks. */
#include "engine/host.h"
#include "library/context.h"

/* The size of the struct in release 1.0. Fields added later take their defaults for a caller of that size. */
enum { FIRST_SIZE = offsetof(fermisolve_problem, reserved) + sizeof(int32_t) };

static const fermisolve_problem defaults = {.systems = 1,
                                            .weight = 1,
                                            .electrons.value = NAN,
                                            .kT.value = NAN,
                                            .guess.value = NAN,
                                            .closed_shell_tolerance = 1e-12,
                                            .order = 1};

void fermisolve_problem_init(fermisolve_problem *problem, size_t size) {
  if (!problem || size < sizeof problem->size) return;
  memset(problem, 0, size);
  memcpy(problem, &defaults, size < sizeof defaults ? size : sizeof defaults);
  problem->size = size;
}

static int measure_systems(fs_batch *batch) {
  if (batch->offsets[0] != 0) return fs_refuse("offsets must start at 0");
  batch->length = 0;
  batch->shortest = batch->items ? INT64_MAX : 0;
  for (int64_t s = 0; s < batch->items; s++) {
    if (batch->offsets[s + 1] < batch->offsets[s])
      return fs_refuse("offsets fall at system %lld", (long long)s);
    batch->length = fs_larger(batch->length, fs_levels_of(batch, s).count);
    batch->shortest = fs_smaller(batch->shortest, fs_levels_of(batch, s).count);
  }
  return 0;
}

int fs_batch_from_problem(const fermisolve_problem *given, bool on_host, fs_batch *batch) {
  if (!given) return fs_refuse("the problem is NULL");
  if (given->size < FIRST_SIZE || given->size > 4096)
    return fs_refuse("the problem was not set up with FERMISOLVE_PROBLEM_INIT");
  for (size_t i = sizeof *given; i < given->size; i++)
    if (((const char *)given)[i])
      return fs_refuse("the problem uses fields that library version %s does not have", FERMISOLVE_VERSION);
  fermisolve_problem p = defaults;
  memcpy(&p, given, given->size < sizeof p ? given->size : sizeof p);
  if (p.systems < 0 || p.systems > INT32_MAX)
    return fs_refuse("systems is %lld; one call takes from 0 to %d", (long long)p.systems, INT32_MAX);
  if (p.level_type != FERMISOLVE_FLOAT64 && p.level_type != FERMISOLVE_FLOAT32)
    return fs_refuse("there is no level type number %d", p.level_type);
  if (p.shared_weights && p.weights && p.offsets)
    return fs_refuse("systems of different lengths cannot share weights");
  *batch = (fs_batch){
      .levels = p.levels,
      .weights = p.weights,
      .offsets = p.offsets,
      .length = p.length,
      .shortest = p.offsets ? 0 : p.length,
      .weight = p.weights ? 1 : p.weight,
      .single = p.level_type == FERMISOLVE_FLOAT32,
      .shared_weights = p.shared_weights && p.weights,
      .columns = {[FS_ELECTRONS] = p.electrons, [FS_EXCESS] = p.excess, [FS_KT] = p.kT, [FS_GUESS] = p.guess},
      .sweep = {.temperatures = 1, .excesses = 1},
      .items = p.systems};
  if (p.offsets && on_host) FS_TRY(measure_systems(batch));
  if (batch->length < 0 || batch->length > FERMISOLVE_MAX_LEVELS)
    return fs_refuse("a system has %lld levels; it may have from 0 to %d", (long long)batch->length,
                     FERMISOLVE_MAX_LEVELS);
  if (!p.levels && batch->length && p.systems) return fs_refuse("levels is NULL");
  return fs_method_init(&batch->method, p.smearing, p.order, p.closed_shell_tolerance, p.properties);
}
