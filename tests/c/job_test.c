/* Jobs, stopping, validation and the one-line call, on the backend whose number is the argument. It prints
 * nothing unless a check fails. */
#include "check.h"
#include <math.h>
#include <string.h>

enum { SYSTEMS = 50, LENGTH = 3000 };

static fermisolve_context *context;

/* System s has the levels s, s + 1, s + 2 and so on, so that mu is s + electrons - 1/2. */
static int read_ladders(void *state, const fermisolve_piece *piece) {
  const int64_t *failing_level = state;
  for (int64_t i = 0; i < piece->range.count; i++) {
    const int64_t level = piece->range.first + i;
    const int64_t system = level / LENGTH;
    ((double *)piece->levels)[i] = (double)(system + level % LENGTH);
    if (failing_level && level == *failing_level) {
      fermisolve_set_error("the ladder broke");
      return FERMISOLVE_ERROR_IO;
    }
  }
  return 0;
}

static fermisolve_problem ladders(void) {
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.systems = SYSTEMS;
  problem.length = LENGTH;
  problem.electrons = fermisolve_all(1000);
  problem.kT = fermisolve_all(5);
  return problem;
}

typedef struct {
  int64_t count, last;
} received;

static int check_ladders(void *state, const fermisolve_delivery *delivery) {
  received *seen = state;
  const double *mu = delivery->columns[0].data;
  CHECK(delivery->items.first > seen->last);
  for (int64_t i = 0; i < delivery->items.count; i++)
    CHECK(fabs(mu[i] - (double)(delivery->items.first + i) - 999.5) < 1e-8);
  seen->count += delivery->items.count;
  seen->last = delivery->items.first + delivery->items.count - 1;
  return 0;
}

static int run_ladders(const fermisolve_problem *problem, int64_t *failing_level, fermisolve_run run,
                       received *seen, fermisolve_validation *validation) {
  static const char *const mu = "mu";
  const fermisolve_source source = {.state = failing_level, .read = read_ladders};
  fermisolve_job *job;
  *seen = (received){.last = -1};
  run.columns = &mu;
  run.column_count = 1;
  run.deliver = check_ladders;
  run.state = seen;
  CHECK(fermisolve_job_create(problem, &source, &job) == 0);
  const int code = fermisolve_job_run(job, context, &run, NULL, validation);
  fermisolve_job_destroy(job);
  return code;
}

static void test_a_source_and_a_sink(void) {
  const fermisolve_problem problem = ladders();
  const fermisolve_range ranges[] = {{.first = 3, .count = 4}, {.first = 40, .count = 10}};
  const fermisolve_range too_far = {.first = 45, .count = 6};
  fermisolve_validation validation;
  received seen;
  CHECK(run_ladders(&problem, NULL, (fermisolve_run){.validate = 5}, &seen, &validation) == 0);
  CHECK(seen.count == SYSTEMS && validation.checked == 5 && validation.share <= 1);
  CHECK(run_ladders(&problem, NULL, (fermisolve_run){.ranges = ranges, .range_count = 2}, &seen, NULL) == 0);
  CHECK(seen.count == 14);
  CHECK(run_ladders(&problem, NULL, (fermisolve_run){.ranges = &too_far, .range_count = 1}, &seen, NULL) ==
        FERMISOLVE_ERROR_ARGUMENT);
  CHECK(run_ladders(&problem, &(int64_t){(int64_t)20 * LENGTH}, (fermisolve_run){0}, &seen, NULL) ==
        FERMISOLVE_ERROR_IO);
  CHECK(seen.count <= 20 && strcmp(fermisolve_last_error(), "the ladder broke") == 0);
}

static int stop_at_once(void *state) {
  (void)state;
  return FERMISOLVE_STOPPED;
}

static void test_stopping(void) {
  fermisolve_problem problem = ladders();
  received seen;
  problem.systems = 1000000;
  problem.poll = stop_at_once;
  CHECK(run_ladders(&problem, NULL, (fermisolve_run){0}, &seen, NULL) == FERMISOLVE_STOPPED);
  CHECK(seen.count < problem.systems);
}

/* An axis that could serve many points once made the CPU compress a system, and skip its occupations. */
static void test_one_point_of_a_long_axis(void) {
  static double levels[LENGTH];
  static double occupations[LENGTH];
  for (int i = 0; i < LENGTH; i++) {
    levels[i] = (double)i / LENGTH;
    occupations[i] = -1;
  }
  fermisolve_problem problem = ladders();
  fermisolve_result result;
  problem.systems = 1;
  problem.levels = levels;
  problem.kT_axis = (fermisolve_axis){.values = &(double){0.05}, .count = 1, .repeat = 64};
  CHECK(fermisolve_solve(context, &problem, &result, occupations) == 0);
  for (int i = 0; i < LENGTH; i++)
    CHECK(fabs(occupations[i] - 1 / (1 + exp((levels[i] - result.mu) / 0.05))) < 1e-12);
}

static void test_numbers_for_each_system(void) {
  const double levels[2][2] = {{0, 1}, {0, 1}};
  const double counts[2] = {0.5, 1.5};
  fermisolve_problem problem = ladders();
  fermisolve_result results[2];
  problem.systems = 2;
  problem.length = 2;
  problem.levels = levels;
  problem.electrons = fermisolve_each(counts);
  problem.kT = fermisolve_all(0);
  CHECK(fermisolve_solve(context, &problem, results, NULL) == 0 && results[0].mu == 0 && results[1].mu == 1);
}

static void test_one_line(void) {
  const fermisolve_result result = fermisolve_solve_one(1, &(double){0}, &(double){2}, 0.5, 1);
  CHECK(result.status == FERMISOLVE_STATUS_OK && fabs(result.mu + log(3)) < 1e-12);
  CHECK(fermisolve_solve_one(1, NULL, NULL, 0.5, 1).status == FERMISOLVE_STATUS_BAD_LEVEL);
}

/* Such a mesh is only counted on either side of the mu that is claimed, which must be finite for that. */
static void test_validating_a_large_mesh(void) {
  enum { SIDE = 32, KPOINTS = SIDE * SIDE * SIDE };
  static double levels[KPOINTS];
  for (int k = 0; k < KPOINTS; k++) levels[k] = sin(0.001 * k);
  const fermisolve_mesh mesh = {.kpoints = KPOINTS, .divisions = {SIDE, SIDE, SIDE}, .diagonal = 1};
  fermisolve_problem problem = ladders();
  fermisolve_validation validation = {0};
  fermisolve_result result;
  problem.systems = 1;
  problem.length = KPOINTS;
  problem.levels = levels;
  problem.electrons = fermisolve_all(0.7);
  problem.kT = fermisolve_all(0);
  problem.smearing = FERMISOLVE_TETRAHEDRA;
  problem.mesh = &mesh;
  CHECK(fermisolve_solve(context, &problem, &result, NULL) == 0);
  CHECK(fermisolve_validate(&problem, 0, &result, &validation) == 0 && validation.checked == 1);
  const double wrong[] = {result.mu + 1e-3, NAN, INFINITY, -INFINITY};
  for (int i = 0; i < 4; i++) {
    result.mu = wrong[i];
    CHECK(fermisolve_validate(&problem, 0, &result, &validation) == FERMISOLVE_ERROR_VALIDATION);
  }
}

static fermisolve_problem two_levels(void) {
  static const double levels[] = {0, 1};
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.length = 2;
  problem.levels = levels;
  problem.electrons = fermisolve_all(1);
  problem.kT = fermisolve_all(0.01);
  return problem;
}

/* In a gap each edge moves mu by half, and the free energy by its occupation. */
static void test_a_gradient(void) {
  fermisolve_problem problem = two_levels();
  double on_levels[2];
  const fermisolve_gradient gradient = {
      .on_mu = &(double){1}, .on_free_energy = &(double){3}, .on_levels = on_levels};
  problem.mu = fermisolve_all(0.5);
  CHECK(fermisolve_pull_back(context, &problem, &gradient) == 0);
  CHECK(fabs(on_levels[0] - 3.5) < 1e-12 && fabs(on_levels[1] - 0.5) < 1e-12);
  problem.smearing = FERMISOLVE_COLD;
  CHECK(fermisolve_pull_back(context, &problem, &gradient) == FERMISOLVE_ERROR_ARGUMENT);
}

/* A neutral, dilute impurity has the total exp((potential - energy) / kT). */
static void test_a_held_element(void) {
  const fermisolve_defects defects = {.rows = 1,
                                      .defects = 1,
                                      .elements = 1,
                                      .defect = &(int64_t){0},
                                      .charge = &(int64_t){0},
                                      .energy = &(double){2},
                                      .sites = &(double){1},
                                      .atoms = &(double){1},
                                      .potentials =
                                          &(fermisolve_axis){.values = &(double){5}, .count = 1, .repeat = 1},
                                      .volume = fermisolve_all(1),
                                      .dilute = 1};
  const fermisolve_growth growth = {.totals = &(double){1e-6}};
  fermisolve_problem problem = two_levels();
  double potential;
  problem.defects = &defects;
  problem.growth = &growth;
  CHECK(fermisolve_solve_columns(
            context, &problem, &(fermisolve_column){.name = "potentials", .data = &potential}, 1, NULL) == 0);
  CHECK(fabs(potential - (2 + 0.01 * log(1e-6))) < 1e-11);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  const fermisolve_options options = {
      .backend = (int)strtol(argv[1], NULL, 10), .threads = 3, .chunk_bytes = 65536};
  CHECK(fermisolve_open_with(&options, &context) == 0);
  test_a_source_and_a_sink();
  test_stopping();
  test_one_point_of_a_long_axis();
  test_numbers_for_each_system();
  test_one_line();
  test_validating_a_large_mesh();
  test_a_gradient();
  test_a_held_element();
  fermisolve_close(context);
  return 0;
}
