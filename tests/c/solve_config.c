/* solve_config BACKEND CONFIG [SETTING...] solves a config through the two public libraries. It prints each
 * item's status, mu and energy in hexadecimal, and the warnings on stderr. */
#include "check.h"
#include "fermisolve_io.h"

enum { STATUS, MU, ENERGY, WARNINGS, SEEBECK, COLUMNS };

static int print_items(void *state, const fermisolve_delivery *delivery) {
  int64_t *all_warnings = state;
  const int64_t *status = delivery->columns[STATUS].data;
  const double *mu = delivery->columns[MU].data;
  const double *energy = delivery->columns[ENERGY].data;
  const int64_t *warnings = delivery->columns[WARNINGS].data;
  for (int64_t i = 0; i < delivery->items.count; i++) {
    printf("%a %a %a\n", (double)status[i], mu[i], energy[i]);
    *all_warnings |= warnings[i];
  }
  return 0;
}

int main(int argc, char **argv) {
  static const char *const columns[COLUMNS] = {
      [STATUS] = "status", [MU] = "mu", [ENERGY] = "energy", [WARNINGS] = "warnings", [SEEBECK] = "seebeck"};
  fermisolve_context *context = NULL;
  fermisolve_input *input = NULL;
  fermisolve_job *job = NULL;
  int64_t warnings = 0;
  fermisolve_run run = {.columns = columns, .deliver = print_items, .state = &warnings};
  CHECK(argc >= 3 && fermisolve_open((int)strtol(argv[1], NULL, 10), 0, 0, &context) == 0);
  CHECK(fermisolve_input_open(argv[2], (const char *const *)argv + 3, argc - 3, 0, &input) == 0);
  run.column_count = fermisolve_input_problem(input)->transport ? COLUMNS : SEEBECK;
  CHECK(fermisolve_job_create(fermisolve_input_problem(input), fermisolve_input_source(input), &job) == 0);
  CHECK(fermisolve_job_run(job, context, &run, NULL, NULL) == 0);
  for (int w = 0; fermisolve_input_warning(input, w); w++)
    fprintf(stderr, "%s\n", fermisolve_input_warning(input, w));
  for (int w = 0; fermisolve_warning_text(w); w++)
    if (warnings >> w & 1) fprintf(stderr, "%s\n", fermisolve_warning_text(w));
  fermisolve_job_destroy(job);
  fermisolve_input_close(input);
  fermisolve_close(context);
  return 0;
}
