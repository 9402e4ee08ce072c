/* Two electrons in four levels; then the levels stay resident while the highest one falls. */
#include <fermisolve.h>
#include <stdio.h>

int main(void) {
  const double levels[] = {0.0, 0.1, 1.1, 1.2};
  const double lowered = 1.1;
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.levels = levels;
  problem.length = 4;
  problem.electrons = fermisolve_all(2);
  problem.kT = fermisolve_all(0.025);

  fermisolve_context *context = NULL;
  fermisolve_resident *resident = NULL;
  fermisolve_result before;
  fermisolve_result after;
  int failed = fermisolve_open(FERMISOLVE_BACKEND_AUTO, 0, 0, &context) ||
               fermisolve_solve(context, &problem, &before, NULL) ||
               fermisolve_resident_create(context, &problem, &resident) ||
               fermisolve_resident_update(resident, 3, 1, &lowered) ||
               fermisolve_resident_solve(resident, &after);
  if (failed)
    fprintf(stderr, "%s\n", fermisolve_last_error());
  else
    printf("%s: mu = %.9f, then %.9f\n", fermisolve_status_name((int)before.status), before.mu, after.mu);
  fermisolve_resident_destroy(resident);
  fermisolve_close(context);
  return failed;
}
