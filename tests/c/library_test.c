/* The C interface on the backend whose number is the argument: concurrent callers, resident batches, and bad
 * arguments. It prints nothing unless a check fails. */
#include "check.h"
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { CALLERS = 24, STEPS = 6, LONGEST = 9000, GRID_LENGTH = 1100000 };

static fermisolve_context *context;

typedef struct {
  int number;
  double levels[LONGEST], weights[LONGEST];
  fermisolve_result results[STEPS][2];
} caller;

/* Callers differ in length, smearing, weights and batch size, so that they cannot all share one launch. */
static fermisolve_problem problem_at(caller *c, int step) {
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.systems = c->number % 6 == 5 ? 2 : 1;
  problem.length = (LONGEST - 350 * c->number) / problem.systems;
  for (int i = 0; i < LONGEST; i++) {
    c->levels[i] = sin(1.7 * i + c->number + 0.01 * step) + (c->number % 4 == 3 ? 5 * (i % 2) : 0);
    c->weights[i] = 1 + i % 3;
  }
  problem.levels = c->levels;
  problem.weights = c->number % 2 ? NULL : c->weights;
  problem.smearing = c->number < 18 ? FERMISOLVE_FERMI_DIRAC : c->number % 4;
  problem.electrons.value = floor(0.5 * (double)problem.length);
  problem.kT.value = 0.05;
  return problem;
}

static void *call(void *argument) {
  caller *c = argument;
  for (int step = 0; step < STEPS; step++) {
    fermisolve_problem problem = problem_at(c, step);
    CHECK(fermisolve_solve(context, &problem, c->results[step], NULL) == 0);
    problem.smearing = 100 + c->number;
    CHECK(fermisolve_solve(context, &problem, c->results[step], NULL) == FERMISOLVE_ERROR_ARGUMENT);
    CHECK(strtol(strrchr(fermisolve_last_error(), ' '), NULL, 10) == problem.smearing);
  }
  return NULL;
}

static int same(const fermisolve_result *a, const fermisolve_result *b) {
  return a->status == b->status && a->mu == b->mu && a->energy == b->energy && a->entropy == b->entropy;
}

static void test_concurrent_callers(void) {
  static caller callers[CALLERS];
  pthread_t threads[CALLERS];
  for (int i = 0; i < CALLERS; i++) {
    callers[i].number = i;
    CHECK(pthread_create(&threads[i], NULL, call, &callers[i]) == 0);
  }
  for (int i = 0; i < CALLERS; i++) pthread_join(threads[i], NULL);
  for (caller *c = callers; c < callers + CALLERS; c++)
    for (int step = 0; step < STEPS; step++) {
      fermisolve_problem problem = problem_at(c, step);
      fermisolve_result alone[2];
      CHECK(fermisolve_solve(context, &problem, alone, NULL) == 0);
      for (int s = 0; s < problem.systems; s++) CHECK(same(&alone[s], &c->results[step][s]));
    }
}

/* Evenly spaced levels put mu at the count less a half. */
static void test_resident_batch(void) {
  static double levels[1000 + GRID_LENGTH];
  const int64_t offsets[] = {0, 1000, 1000 + GRID_LENGTH};
  double counts[] = {500, 7000};
  for (int i = 0; i < offsets[2]; i++) levels[i] = i < 1000 ? i : i - 1000;
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.systems = 2;
  problem.offsets = offsets;
  problem.levels = levels;
  problem.electrons.data = counts;
  problem.kT.value = 5;
  fermisolve_resident *resident;
  fermisolve_result results[2];
  CHECK(fermisolve_resident_create(context, &problem, &resident) == 0);
  memset(levels, 0xff, sizeof levels);
  CHECK(fermisolve_resident_solve(resident, results) == 0);
  CHECK(fabs(results[0].mu - 499.5) < 1e-9 && fabs(results[1].mu - 6999.5) < 1e-8);

  CHECK(fermisolve_resident_update(resident, 1000, 2, (double[]){1e9, 1e9}) == 0);
  counts[0] = 400;
  CHECK(fermisolve_resident_set(resident, &problem.electrons, &(fermisolve_values){NULL, 0, 0.25}, NULL) ==
        0);
  CHECK(fermisolve_resident_solve(resident, results) == 0);
  CHECK(fabs(results[0].mu - 399.75) < 1e-9 && fabs(results[1].mu - 7001.75) < 1e-8);
  CHECK(fermisolve_resident_update(resident, offsets[2] - 1, 2, levels) == FERMISOLVE_ERROR_ARGUMENT);
  fermisolve_resident_destroy(resident);
}

/* One level at 0 that holds f has mu = kT ln(f / (1 - f)). */
static void test_sweep_into_columns(void) {
  const double kT[] = {1, 2};
  const double excess[] = {-0.25, 0, 0.25};
  double mu[6];
  double electrons[6];
  int64_t status[6];
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.length = 1;
  problem.levels = &(double){0};
  problem.electrons.value = 0.5;
  problem.points = 6;
  problem.kT_axis = (fermisolve_axis){kT, 2, 3};
  problem.excess_axis = (fermisolve_axis){excess, 3, 1};
  CHECK(fermisolve_solve_columns(context, &problem, (fermisolve_column[]){{"mu", mu}, {"status", status}}, 2,
                                 NULL) == 0);
  for (int p = 0; p < 6; p++)
    CHECK(status[p] == 0 && fabs(mu[p] - (p < 3 ? 1 : 2) * (p % 3 - 1) * log(3)) < 1e-12);
  problem.mu_axis = (fermisolve_axis){mu, 6, 1};
  CHECK(fermisolve_solve_columns(context, &problem,
                                 &(fermisolve_column){.name = "electrons", .data = electrons}, 1, NULL) == 0);
  for (int p = 0; p < 6; p++) CHECK(fabs(electrons[p] - 0.5 - excess[p % 3]) < 1e-12);
}

static void test_bad_arguments(void) {
  struct {
    fermisolve_problem problem;
    double later_field;
  } newer;
  fermisolve_problem *problem = &newer.problem;
  fermisolve_result result;
  fermisolve_context *none;
  CHECK(fermisolve_backend_of(NULL) == -1);
  CHECK(fermisolve_open(9, 0, 0, &none) == FERMISOLVE_ERROR_ARGUMENT && !none);
  CHECK(fermisolve_solve(context, &(fermisolve_problem){0}, &result, NULL) == FERMISOLVE_ERROR_ARGUMENT);
  fermisolve_problem_init(problem, sizeof newer);
  problem->length = 1;
  CHECK(fermisolve_solve(context, problem, &result, NULL) == FERMISOLVE_ERROR_ARGUMENT &&
        strstr(fermisolve_last_error(), "levels"));
  problem->levels = &(double){0};
  CHECK(fermisolve_solve(context, problem, &result, NULL) == 0 &&
        result.status == FERMISOLVE_STATUS_BAD_TEMPERATURE);
  CHECK(fermisolve_solve(NULL, problem, &result, NULL) == FERMISOLVE_ERROR_ARGUMENT);
  CHECK(fermisolve_solve(context, problem, NULL, NULL) == FERMISOLVE_ERROR_ARGUMENT);
  newer.later_field = 1;
  CHECK(fermisolve_solve(context, problem, &result, NULL) == FERMISOLVE_ERROR_ARGUMENT);
}

/* Callers built against any release depend on these. */
_Static_assert(sizeof(fermisolve_result) == 128 && offsetof(fermisolve_result, p) == 88, "the result moved");
_Static_assert(offsetof(fermisolve_problem, kT) == 104 && offsetof(fermisolve_problem, properties) == 176,
               "the problem moved");

int main(int argc, char **argv) {
  CHECK(argc == 2 && fermisolve_open((int)strtol(argv[1], NULL, 10), 0, 3, &context) == 0);
  test_concurrent_callers();
  test_resident_batch();
  test_sweep_into_columns();
  test_bad_arguments();
  fermisolve_close(context);
  return 0;
}
