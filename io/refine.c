/* The *carriers* are those of the columns n and p: the electrons above the filling at kT = 0, and the holes
 * below it. With transport, the levels that carry the *heat* are wanted too, which lie further from mu. */
#include "io/refine.h"
#include "io/fit/fit.h"

enum { MOST_POINTS = 100000 };

/* At kT = 0 no mesh has carriers around mu, so no point counts as colder than this, in eV. */
#define LEAST_WIDTH 0.005

typedef struct {
  double carriers;
  int64_t kpoint;
} holding;

/* One system on the finer mesh. */
typedef struct {
  const fermisolve_problem *problem;
  int64_t system;
  fs_input_run read;
  fermisolve_bands *model;
  fermisolve_sampled_bands fine;
  fs_symmetry symmetry;
  double *mu, *vbm, *cbm; /* at each of the problem's points */
  holding *holdings;      /* for each k-point */
} finer_system;

static void free_system(finer_system *own) {
  fs_input_run_free(&own->read);
  fs_fit_free(own->model);
  fermisolve_sampled_bands_free(&own->fine);
  free(own->symmetry.kmap);
  free(own->mu);
  free(own->holdings);
}

static int unfold_finer_mesh(finer_system *own, const int64_t *mesh) {
  fs_symmetry *symmetry = &own->symmetry;
  for (int64_t r = 0; r < own->model->rotation_count; r++)
    fs_add_rotation(&symmetry->group, own->model->rotations + 9 * r, 1);
  memcpy(symmetry->mesh.divisions, mesh, sizeof symmetry->mesh.divisions);
  const fermisolve_dft_run finer = {
      .kpoint_count = own->fine.count, .kpoints = own->fine.kpoints, .levels = own->fine.levels};
  FS_TRY(fs_unfold(&finer, FS_INFINITY, symmetry));
  if (symmetry->kmap && symmetry->keeps_mesh) return 0;
  return fs_refuse(
      "that mesh lacks some of the crystal's symmetry; give like axes the same number of points");
}

static int check_finer(const fermisolve_bands *model, const int64_t *mesh) {
  const int64_t *own = model->run_mesh;
  if ((double)mesh[0] * (double)mesh[1] * (double)mesh[2] > FS_MOST_REFINED_POINTS)
    return fs_refuse("a refined mesh may have up to %d points", FS_MOST_REFINED_POINTS);
  if (mesh[0] >= own[0] && mesh[1] >= own[1] && mesh[2] >= own[2]) return 0;
  return fs_refuse("the mesh must be at least as fine as that of the fit, %lld x %lld x %lld",
                   (long long)own[0], (long long)own[1], (long long)own[2]);
}

static int keep_results(void *state, const fermisolve_delivery *delivery) {
  const finer_system *own = state;
  double *const columns[] = {own->mu, own->vbm, own->cbm};
  const int64_t first = delivery->items.first - own->system * own->problem->points;
  for (int c = 0; c < FS_COUNT_OF(columns); c++)
    memcpy(columns[c] + first, delivery->columns[c].data, (size_t)delivery->items.count * sizeof(double));
  return 0;
}

static int lend_model(void *state, int64_t system, fermisolve_bands **model) {
  (void)system;
  *model = ((finer_system *)state)->model;
  return 0;
}

static void keep_model(fermisolve_bands *model) {
  (void)model;
}

static int solve_on_finer_mesh(finer_system *own, const int64_t *mesh) {
  const int64_t points = own->problem->points;
  own->mu = fs_allocate(3 * points, sizeof(double));
  if (!own->mu) return fs_out_of_memory("results");
  own->vbm = own->mu + points;
  own->cbm = own->vbm + points;
  fermisolve_problem problem = *own->problem;
  problem.transport = NULL;
  problem.interpolation = &(fermisolve_interpolation){
      .mesh = {mesh[0], mesh[1], mesh[2]}, .make = lend_model, .release = keep_model, .state = own};
  const fermisolve_run run = {.columns = (const char *[]){"mu", "vbm", "cbm"},
                              .column_count = 3,
                              .deliver = keep_results,
                              .state = own,
                              .ranges = &(fs_range){.first = own->system * points, .count = points},
                              .range_count = 1};
  fermisolve_context *context = NULL;
  fermisolve_job *job = NULL;
  int error = fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 0, &context);
  if (!error) error = fermisolve_job_create(&problem, NULL, &job);
  if (!error) error = fermisolve_job_run(job, context, &run, NULL, NULL);
  fermisolve_job_destroy(job);
  fermisolve_close(context);
  return error;
}

static double kT_at(const finer_system *own, int64_t point) {
  const fermisolve_axis *axis = &own->problem->kT_axis;
  const double kT = axis->values ? axis->values[point / axis->repeat % axis->count]
                                 : fs_value_at(&own->problem->kT, own->system);
  return fmax(kT, LEAST_WIDTH);
}

/* Electrons and holes count together, so a minority that cannot move mu asks for no k-point. A corrected gap
 * has moved the upper levels by cbm less the lowest. */
static double count_carriers(const finer_system *own, int64_t point, bool of_heat) {
  const int64_t bands = own->model->bands;
  const int64_t length = own->model->spins * own->fine.count * bands;
  const double *levels = own->fine.levels;
  const double top = own->vbm[point] + 1e-9;
  double shift = 0;
  if (own->problem->corrected) {
    double lowest = FS_INFINITY;
    for (int64_t i = 0; i < length; i++)
      if (levels[i] > top) lowest = fmin(lowest, levels[i]);
    shift = own->cbm[point] - lowest;
  }
  for (int64_t k = 0; k < own->fine.count; k++) own->holdings[k] = (holding){.carriers = 0, .kpoint = k};
  const double kT = kT_at(own, point);
  double total = 0;
  for (int64_t i = 0; i < length; i++) {
    const double depth = levels[i] > top ? levels[i] + shift - own->mu[point] : own->mu[point] - levels[i];
    if (!(depth < 700 * kT)) continue;
    const double x = depth / kT;
    const double carriers = own->fine.weights[i] * (of_heat ? x * x / (2 + 2 * cosh(x)) : 1 / (1 + exp(x)));
    own->holdings[i / bands % own->fine.count].carriers += carriers;
    total += carriers;
  }
  return total;
}

static int most_carriers_first(const void *a, const void *b) {
  const holding *first = a;
  const holding *second = b;
  if (first->carriers != second->carriers) return first->carriers > second->carriers ? -1 : 1;
  return first->kpoint < second->kpoint ? -1 : 1;
}

enum { UNWANTED, WANTED, KNOWN };

static void mark_known(const finer_system *own, const double *kpoints, int64_t count, uint8_t *marks) {
  for (int64_t k = 0; k < count; k++) {
    const int64_t point = fs_point_at(&own->symmetry.mesh, kpoints + 3 * k);
    if (point >= 0) marks[own->symmetry.kmap[point]] = KNOWN;
  }
}

static void mark_holders(const finer_system *own, double lacking, uint8_t *marks) {
  qsort(own->holdings, (size_t)own->fine.count, sizeof *own->holdings, most_carriers_first);
  for (const holding *next = own->holdings; lacking > 0 && next < own->holdings + own->fine.count; next++) {
    if (marks[next->kpoint] == UNWANTED) marks[next->kpoint] = WANTED;
    lacking -= next->carriers;
  }
}

static void mark_wanted(const finer_system *own, double share, uint8_t *marks) {
  mark_known(own, own->read.run.kpoints, own->read.run.kpoint_count, marks);
  mark_known(own, own->read.run.extra_kpoints, own->read.run.extra_count, marks);
  for (int64_t point = 0; point < own->problem->points; point++) {
    mark_holders(own, share * count_carriers(own, point, false), marks);
    if (own->problem->transport) mark_holders(own, share * count_carriers(own, point, true), marks);
  }
}

static int prepare_system(const fs_input *input, const int64_t *mesh, finer_system *own) {
  FS_TRY(fs_input_read_run(input, own->system, &own->read));
  FS_TRY(fs_input_fit(input, own->system, &own->model));
  FS_TRY(check_finer(own->model, mesh));
  FS_TRY(fermisolve_bands_on_mesh(own->model, mesh, &own->fine));
  FS_TRY(unfold_finer_mesh(own, mesh));
  own->holdings = fs_allocate(own->fine.count, sizeof *own->holdings);
  return own->holdings ? solve_on_finer_mesh(own, mesh) : fs_out_of_memory("the k-points");
}

/* A run with a fixed moment is two systems, which share their k-points. */
static int choose(const finer_system *systems, int64_t count, double share, fs_refinement *chosen) {
  const fermisolve_sampled_bands *fine = &systems[0].fine;
  const finer_system *last = &systems[count - 1];
  for (int i = 0; i < 9; i++)
    if (last->model->lattice[i] != systems[0].model->lattice[i] || last->fine.count != fine->count)
      return fs_refuse("refine takes the input of one run, and this holds two");
  uint8_t *marks = calloc((size_t)fine->count, 1);
  if (!marks) return fs_out_of_memory("the k-points");
  for (int64_t s = 0; s < count; s++) mark_wanted(&systems[s], share, marks);
  int error = 0;
  for (int64_t i = 0; i < 3 * fine->count && !error; i++)
    if (marks[i / 3] == WANTED) error = fs_list_append(&chosen->kpoints, fine->kpoints[i]);
  free(marks);
  chosen->irreducible = fine->count;
  chosen->program =
      (fs_program)fmin(fmax(last->read.record.lists[FS_RUN_FACTS].values[FS_FACT_PROGRAM], 0), FS_ABINIT);
  return error;
}

int fs_choose_kpoints(const fs_input *input, const int64_t mesh[3], double share, fs_refinement *chosen) {
  const int64_t count = input->problem.systems;
  if (count > 2)
    return fs_refuse("refine takes the input of one run, and this holds %lld systems", (long long)count);
  if (!(share > 0 && share <= 1))
    return fs_refuse("the share is %g, and must be over 0 and at most 1", share);
  if (input->problem.points > MOST_POINTS)
    return fs_refuse("refine takes up to %d points; the ends of each sweep will do", MOST_POINTS);
  if (input->problem.mu_given && !input->columns[FS_INPUT_ELECTRONS].present)
    return fs_refuse("refine needs the electrons, to tell which levels hold carriers");
  finer_system systems[2] = {{.problem = &input->problem, .system = 0},
                             {.problem = &input->problem, .system = 1}};
  int error = prepare_system(input, mesh, &systems[0]);
  if (!error && count == 2) error = prepare_system(input, mesh, &systems[1]);
  if (!error) error = choose(systems, count == 2 ? 2 : 1, share, chosen);
  free_system(&systems[0]);
  free_system(&systems[1]);
  return error;
}
