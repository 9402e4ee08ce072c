#include "bands/pass.h"
#include "engine/trace.h"

/* Rounds grow or shrink to last about this many seconds. */
#define SHORTEST_ROUND 0.1
#define LONGEST_ROUND 1.0

/* A pass that is done is saved only if making it again would take this many seconds, or a whole interval. */
#define WORTH_SAVING 1.0

/* What each process tells the others. All learn the largest of each. */
enum { HAS_FAILED, STOPS, SAVES, MICROSECONDS, LINES_RECALLED, KEY, MINUS_KEY, NEWS };

static const fermisolve_mesh_sharing alone = {.ranks = 1};

typedef struct {
  const fs_processor *processor;
  fs_partners *partners;
  const fs_levels_order *order;
  const fs_walker *walker;
  void *walk;
  fs_range lines;
  int64_t key;
  int64_t *lines_done; /* by all processes; it follows the bins, so that it is saved with them */
  int64_t lines_of_round;
  double started, saved_at;
} pass;

static int combine(const fs_partners *partners, fermisolve_combination how, int64_t *values, int64_t count) {
  const fermisolve_mesh_sharing *sharing = partners->sharing;
  return sharing->ranks > 1 ? sharing->combine(sharing->state, how, values, count) : 0;
}

static int exchange_news(const pass *own, int64_t *news) {
  news[KEY] = own->key;
  news[MINUS_KEY] = -own->key;
  const int error = combine(own->partners, FERMISOLVE_MAXIMUM, news, NEWS);
  const bool are_in_step = news[KEY] == -news[MINUS_KEY];
  if (!error && !news[HAS_FAILED] && are_in_step) return 0;
  own->partners->have_parted = true;
  FS_TRY(error);
  if (news[HAS_FAILED]) return fs_fail(FERMISOLVE_STOPPED, "another process stopped the run");
  return fs_fail(FERMISOLVE_ERROR_DEVICE, "the processes chose different meshes; give all the same hardware");
}

int fs_part_from_partners(fs_partners *partners, int code) {
  if (partners->have_parted) return code;
  fs_kept_error own = {0};
  fs_keep_error(&own, code);
  int64_t news[NEWS] = {[HAS_FAILED] = 1};
  fs_keep_error(&own, combine(partners, FERMISOLVE_MAXIMUM, news, NEWS));
  return fs_kept_code(&own);
}

static int64_t saved_bytes(const pass *own) {
  return (fs_bin_cells(&own->order->target.bins) + 1) * (int64_t)sizeof(int64_t);
}

/* Gives every process the bins of all lines that are done. */
static int gather(const pass *own) {
  const fs_bins *bins = &own->order->target.bins;
  FS_TRY(own->walker->collect(own->walk));
  FS_TRY(exchange_news(own, (int64_t[NEWS]){0}));
  fs_trace_begin("combine");
  int error = combine(own->partners, FERMISOLVE_MAXIMUM, bins->ends, bins->count * FS_BIN_ENDS);
  if (!error) error = combine(own->partners, FERMISOLVE_SUM, bins->sums, bins->count * bins->sums_per_bin);
  fs_trace_end();
  return error;
}

/* After a gather. Unless the pass is done, only rank 0 keeps the sums, so that they count once. */
static int save(pass *own) {
  const fermisolve_mesh_sharing *sharing = own->partners->sharing;
  const fs_bins *bins = &own->order->target.bins;
  own->saved_at = fs_seconds();
  if (sharing->rank == 0)
    return sharing->save(sharing->state, (uint64_t)own->key, bins->ends, saved_bytes(own));
  if (*own->lines_done < own->lines.count)
    memset(bins->ends, 0, (size_t)fs_bin_cells(bins) * sizeof(int64_t));
  return 0;
}

static int recall(const pass *own) {
  const fermisolve_mesh_sharing *sharing = own->partners->sharing;
  if (sharing->rank == 0 && sharing->recall)
    FS_TRY(
        sharing->recall(sharing->state, (uint64_t)own->key, own->order->target.bins.ends, saved_bytes(own)));
  int64_t news[NEWS] = {[LINES_RECALLED] = *own->lines_done};
  FS_TRY(exchange_news(own, news));
  *own->lines_done = news[LINES_RECALLED];
  return 0;
}

static bool is_time_to_save(const pass *own, bool stops) {
  const fermisolve_mesh_sharing *sharing = own->partners->sharing;
  if (!sharing->save) return false;
  if (stops || fs_seconds() - own->saved_at >= sharing->save_interval) return true;
  return *own->lines_done == own->lines.count && fs_seconds() - own->started >= WORTH_SAVING;
}

static int take_round(pass *own, int64_t *news) {
  const fermisolve_mesh_sharing *sharing = own->partners->sharing;
  const int64_t left = own->lines.count - *own->lines_done;
  const int64_t for_each = fs_smaller(own->lines_of_round, fs_divide_up(left, sharing->ranks));
  const fs_range lines = {.first = own->lines.first + *own->lines_done + sharing->rank * for_each,
                          .count = fs_smaller(for_each, left - sharing->rank * for_each)};
  const double start = fs_seconds();
  fs_trace_begin("make levels");
  const int error = lines.count > 0 ? own->walker->take_lines(own->walk, lines) : 0;
  fs_trace_end();
  FS_TRY(error);
  *own->lines_done += fs_smaller(left, for_each * sharing->ranks);

  news[MICROSECONDS] = (int64_t)(1e6 * (fs_seconds() - start));
  news[STOPS] = fs_should_stop(own->processor->stop);
  news[SAVES] = is_time_to_save(own, news[STOPS]);
  FS_TRY(exchange_news(own, news));
  const double seconds = 1e-6 * (double)news[MICROSECONDS];
  if (seconds < SHORTEST_ROUND) own->lines_of_round = 4 * for_each;
  if (seconds > LONGEST_ROUND)
    own->lines_of_round = fs_larger(fs_pool_threads(own->processor->pool), for_each / 2);
  if (sharing->progress)
    sharing->progress(sharing->state, own->order->mesh->asked,
                      (double)*own->lines_done / (double)own->lines.count);
  return 0;
}

static int take_rounds(pass *own) {
  if (*own->lines_done >= own->lines.count) return gather(own);
  while (*own->lines_done < own->lines.count) {
    int64_t news[NEWS] = {0};
    FS_TRY(take_round(own, news));
    if (news[SAVES] || *own->lines_done == own->lines.count) FS_TRY(gather(own));
    if (news[STOPS]) own->partners->have_parted = true;
    if (news[SAVES]) FS_TRY(save(own));
    if (news[STOPS]) return fs_fail(FERMISOLVE_STOPPED, "the run was stopped");
  }
  return 0;
}

/* The first round would take one core some tens of milliseconds. */
static int walk(pass *own) {
  const fs_series *series = own->order->series;
  const int64_t work_of_line = own->order->mesh->divisions[FS_POINTS] * series->rows * series->model.bands;
  own->lines_of_round = fs_larger(1, (1 << 24) / work_of_line);
  own->walker = own->processor->steps->walker();
  own->started = fs_seconds();
  own->saved_at = own->started;
  int error = own->walker->open(own->processor, own->order, &own->walk);
  if (!error) error = take_rounds(own);
  if (own->walk) own->walker->close(own->walk);
  return error;
}

int fs_store_levels(const fs_processor *processor, const fs_levels_order *order) {
  int64_t lines_done = 0;
  return walk(&(pass){.processor = processor,
                      .partners = &(fs_partners){.sharing = &alone},
                      .order = order,
                      .lines = order->lines,
                      .lines_done = &lines_done});
}

/* A positive hash, by Fowler, Noll and Vo's rule, of all that tells one of a run's passes from another. */
static int64_t key_of(const fs_workplace *place, const fs_levels_order *order) {
  const int64_t *mesh = order->mesh->asked;
  const fs_levels_target *target = &order->target;
  const int64_t facts[] = {
      place->first_item,  mesh[0],           mesh[1], mesh[2], target->is_raised, target->has_slopes,
      target->bins.first, target->bins.count};
  uint64_t hash = 0xcbf29ce484222325;
  for (int i = 0; i < FS_COUNT_OF(facts); i++)
    for (int shift = 0; shift < 64; shift += 8)
      hash = (hash ^ ((uint64_t)facts[i] >> shift & 0xff)) * 0x100000001b3;
  return (int64_t)(hash >> 1);
}

int fs_bin_levels(const fs_workplace *place, fs_levels_order *order) {
  fs_bins *bins = &order->target.bins;
  bins->ends = calloc((size_t)fs_bin_cells(bins) + 1, sizeof(int64_t));
  if (!bins->ends) return fs_out_of_memory("the bins");
  *bins = fs_bins_in(*bins, bins->ends);
  fs_partners none = {.sharing = &alone};
  pass own = {.processor = &place->processor,
              .partners = place->partners ? place->partners : &none,
              .order = order,
              .lines = {.first = 0, .count = order->mesh->lines},
              .key = key_of(place, order),
              .lines_done = bins->ends + fs_bin_cells(bins)};
  FS_TRY(recall(&own));
  return walk(&own);
}
