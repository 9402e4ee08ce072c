/* The CPU's team: one thread, or a pool for a very long system. Either way the levels are summed in the same
 * segments in the same order, so the number of threads changes no bit. */
#include "cpu/cpu.h"
#include "cpu/vector.h"
#include "engine/host.h"

enum { SEGMENT = 32 * FS_TILE, SEGMENTS_AT_ONCE = 512, SHARED_FROM = 1 << 20 };

typedef struct {
  fs_system system;
  const fs_vector_unit *unit;
  fs_pool *pool;
} fs_team;

typedef struct {
  const fs_team *team;
  fs_pass pass;
  fs_family family;
  const fs_request *request;
  int64_t first_segment;
  double (*sums)[FS_MAX_SUMS];
} segment_loop;

static const fs_vector_unit *vector_unit(void) {
#ifdef FS_WITH_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return &fs_vector_avx512;
#endif
#ifdef FS_WITH_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &fs_vector_avx2;
#endif
  return &fs_vector_generic;
}

const char *fs_cpu_vector_name(void) {
  return vector_unit()->name;
}

static int run_segment(void *context, int64_t index) {
  const segment_loop *loop = context;
  const fs_system *system = &loop->team->system;
  int64_t first = (loop->first_segment + index) * SEGMENT, end = fs_smaller(first + SEGMENT, system->length);
  if (loop->sums)
    loop->team->unit->pass(loop->pass, loop->family, loop->request, system, first, end, loop->sums[index]);
  else
    loop->team->unit->occupations(loop->family, loop->request, system, first, end);
  return 0;
}

static void run_pass(const fs_team *team, fs_pass pass, fs_family family, const fs_request *request,
                     double *sums) {
  int64_t length = request->sampled ? FS_SAMPLE_LEVELS : team->system.length,
          segments = fs_divide_up(length, SEGMENT);
  team->unit->pass(pass, family, request, &team->system, 0, fs_smaller(length, SEGMENT), sums);
  if (segments < 2) return;
  double one[1][FS_MAX_SUMS],
      (*many)[FS_MAX_SUMS] = team->pool ? fs_allocate(SEGMENTS_AT_ONCE, sizeof *many) : NULL;
  segment_loop loop = {team, pass, family, request, 1, many ? many : one};
  while (loop.first_segment < segments) {
    int64_t count = fs_smaller(many ? SEGMENTS_AT_ONCE : 1, segments - loop.first_segment);
    fs_pool_run(team->pool, count, run_segment, &loop);
    for (int64_t s = 0; s < count; s++)
      for (int k = 0; k < fs_pass_sums(pass, family); k++)
        sums[k] = k < fs_pass_minima(pass) ? fs_min(sums[k], loop.sums[s][k]) : sums[k] + loop.sums[s][k];
    loop.first_segment += count;
  }
  free(many);
}

static void write_occupations(const fs_team *team, fs_family family, const fs_request *request) {
  segment_loop loop = {.team = team, .family = family, .request = request};
  fs_pool_run(team->pool, fs_divide_up(team->system.length, SEGMENT), run_segment, &loop);
}

static double fs_terms_per_lane(const fs_team *team) {
  int64_t length = team->system.length;
  int64_t terms =
      fs_smaller(length, FS_TILE) / FS_LANES + fs_smaller(length, SEGMENT) / FS_TILE + length / SEGMENT;
  return (double)terms;
}

#define FS_RUN_PASS run_pass
#define FS_WRITE_OCCUPATIONS write_occupations
#include "numerics/solve.h"

static bool fast_search(const fs_team *team, const fs_method *method, const fs_stand_in *stand_in,
                        fs_position *mu, fermisolve_result *result) {
  if (method->family == FS_FERMI) return fs_fast_search(team, method, FS_FERMI, stand_in, mu, result);
  return fs_fast_search(team, method, method->family, stand_in, mu, result);
}

void fs_cpu_solve(const fs_system *system, const fs_method *method, const fs_ladder *ladder, fs_pool *pool,
                  fermisolve_result *result) {
  fs_team team = {*system, vector_unit(), system->length >= SHARED_FROM ? pool : NULL};
  fs_position mu;
  bool solved = false;
  *result = fs_blank_result(FERMISOLVE_STATUS_OK);
  fs_team nodes = {*system, team.unit, NULL};
  if (ladder && fs_ladder_stand_in(ladder, &nodes.system)) {
    fs_stand_in stand_in = {true, 1e-15 * ladder->outline.weight, ladder->outline.shell_offset};
    solved = fast_search(&nodes, method, &stand_in, &mu, result);
  }
  if (!solved) solved = fast_search(&team, method, &(fs_stand_in){0}, &mu, result);
  fs_complete(&team, method, solved, mu, result);
  fs_set_free_energy(result, system->kT);
}

bool fs_cpu_survey(const fs_system *system, const fs_method *method, fs_outline *outline) {
  fs_team team = {*system, vector_unit(), NULL};
  fs_survey survey;
  team.system.excess = 0; /* the outline must serve every sweep point alike */
  if (!(system->electrons >= 0 && system->electrons <= DBL_MAX) || fs_take_survey(&team, method, &survey) ||
      !(survey.high + survey.low > 0))
    return false;
  fs_shell shell = fs_find_shell(&team, method, &survey, FS_NAN);
  *outline = (fs_outline){survey.lowest, survey.highest, survey.high + survey.low,
                          shell.closed ? fabs(shell.middle.surplus) : 0};
  return true;
}
