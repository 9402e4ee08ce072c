/* A caller's problem: its defaults and its checks. */
#include "common.h"
#include "library/context.h"

/* The size of the struct in release 1.0. Fields added later take their defaults for a caller of that size. */
enum { FIRST_SIZE = offsetof(fermisolve_problem, reserved) + sizeof(int32_t) };

static const fermisolve_problem defaults = {.systems = 1,
                                            .weight = 1,
                                            .electrons = {NULL, 1, NAN},
                                            .excess = {NULL, 1, 0},
                                            .kT = {NULL, 1, NAN},
                                            .guess = {NULL, 1, NAN},
                                            .closed_shell_tolerance = 1e-12,
                                            .order = 1,
                                            .points = 1,
                                            .excess_scale = {NULL, 1, 1},
                                            .mu = {NULL, 1, NAN}};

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

static int measure_axis(const char *name, const fermisolve_axis *given, fs_axis *axis) {
  if (!given->values) return 0;
  if (given->count < 1 || given->count > INT32_MAX || given->repeat < 1 || given->repeat > INT32_MAX)
    return fs_refuse("the count and the repeat of %s must be from 1 to %d", name, INT32_MAX);
  *axis = (fs_axis){
      given->values, (uint32_t)given->count, (uint32_t)given->repeat, 0, {FS_INFINITY, -FS_INFINITY}};
  int64_t runs = 0;
  for (int64_t i = 0; i < given->count; i++) {
    runs += i == 0 || fs_kT_class(given->values[i]) != fs_kT_class(given->values[i - 1]);
    if (!isfinite(given->values[i])) continue;
    axis->range.least = fmin(axis->range.least, given->values[i]);
    axis->range.most = fmax(axis->range.most, given->values[i]);
  }
  axis->run = given->count * given->repeat / runs;
  return 0;
}

static int add_sweep(const fermisolve_problem *p, fs_batch *batch) {
  batch->points = p->points ? p->points : 1;
  if (batch->points < 1 || batch->points > INT32_MAX / 2)
    return fs_refuse("points is %lld; it must be from 1 to %d", (long long)p->points, INT32_MAX / 2);
  batch->items *= batch->points;
  FS_TRY(measure_axis("kT_axis", &p->kT_axis, &batch->axes[FS_KT]));
  FS_TRY(measure_axis("excess_axis", &p->excess_axis, &batch->axes[FS_EXCESS]));
  return measure_axis("mu_axis", &p->mu_axis, &batch->axes[FS_MU]);
}

int fs_batch_from_description(const fermisolve_problem *given, bool on_host, fs_batch *batch) {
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
  *batch = (fs_batch){.levels = p.levels,
                      .weights = p.weights,
                      .offsets = p.offsets,
                      .length = p.length,
                      .shortest = p.offsets ? 0 : p.length,
                      .weight = p.weights ? 1 : p.weight,
                      .single = p.level_type == FERMISOLVE_FLOAT32,
                      .shared_weights = p.shared_weights && p.weights,
                      .inputs = {[FS_ELECTRONS] = p.electrons,
                                 [FS_EXCESS] = p.excess,
                                 [FS_KT] = p.kT,
                                 [FS_GUESS] = p.guess,
                                 [FS_MU] = p.mu,
                                 [FS_EXCESS_SCALE] = p.excess_scale},
                      .items = p.systems};
  if (p.offsets && on_host) FS_TRY(measure_systems(batch));
  if (batch->length < 0 || batch->length > FERMISOLVE_MAX_LEVELS)
    return fs_refuse("a system has %lld levels; it may have from 0 to %d", (long long)batch->length,
                     FERMISOLVE_MAX_LEVELS);
  FS_TRY(fs_method_init(&batch->method, p.smearing, p.order, p.closed_shell_tolerance));
  batch->method.properties = p.properties;
  batch->method.mu_given = p.mu_given || p.mu_axis.values;
  return add_sweep(&p, batch);
}

int fs_batch_from_problem(const fermisolve_problem *given, bool on_host, fs_batch *batch) {
  FS_TRY(fs_batch_from_description(given, on_host, batch));
  if (batch->items > INT32_MAX)
    return fs_refuse("systems times points is %lld; one call takes up to %d", (long long)batch->items,
                     INT32_MAX);
  return !batch->levels && batch->length && batch->items ? fs_refuse("levels is NULL") : 0;
}

int fs_add_mesh(const fermisolve_problem *given, fs_mesh *mesh, fs_batch *batch) {
  if (batch->offsets) return fs_refuse("systems of different lengths cannot share a mesh");
  batch->weights = NULL;
  batch->shared_weights = false;
  batch->method.mesh = mesh;
  return fs_mesh_prepare(mesh, given->size > offsetof(fermisolve_problem, mesh) ? given->mesh : NULL,
                         batch->method.smearing, batch->length);
}

const fermisolve_defects *fs_defects_of(const fermisolve_problem *given) {
  return given->size > offsetof(fermisolve_problem, defects) ? given->defects : NULL;
}

int fs_add_defects(const fs_defects *defects, fs_batch *batch) {
  const int smearing = batch->method.smearing;
  if (smearing != FERMISOLVE_FERMI_DIRAC && !fs_is_tetrahedral(smearing))
    return fs_refuse("defects need fermi-dirac or a tetrahedron method, and the smearing is %s",
                     fermisolve_smearing_name(smearing));
  if (batch->method.mu_given) return fs_refuse("defects cannot be combined with a given mu");
  batch->defects = *defects;
  batch->inputs[FS_VOLUME] = defects->given->volume;
  if (defects->vbm_given) batch->inputs[FS_VBM] = defects->given->vbm;
  if (defects->excess_is_density) batch->inputs[FS_EXCESS_SCALE] = defaults.excess_scale;
  return 0;
}
