/* The library in a host that flushes subnormal numbers, traps or rounds otherwise. The argument is the
 * backend's number. Every result must have the bits of the default environment. */
#include "check.h"
#include <fenv.h>
#include <math.h>
#include <string.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

enum { LENGTHS = 3, LONGEST = 1200000, COUNTS = 6, WIDTHS = 4, SMEARINGS = 4, SYSTEMS = COUNTS * WIDTHS };

static double levels[LONGEST];

typedef struct {
  fermisolve_result batches[SMEARINGS][LENGTHS][SYSTEMS], resident, threaded;
  double occupations[3];
} answers;

/* The integers from -1, with a gap of 2,000 after the 40th: closed shells, ties, no electrons and too many.
 */
static void solve_everything(int backend, answers *out) {
  static const double counts[COUNTS] = {4, 80, 0, 3.3, 1e9, NAN};
  static const double widths[WIDTHS] = {0, 1e-310, 0.025, 30};
  static const int64_t lengths[LENGTHS] = {3, 100, 9000};
  fermisolve_context *context;
  fermisolve_resident *resident;
  fermisolve_problem problem;
  CHECK(fermisolve_open(backend, 0, 2, &context) == 0);
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.levels = levels;
  problem.weight = 2;
  problem.properties = 1;
  for (problem.smearing = 0; problem.smearing < SMEARINGS; problem.smearing++)
    for (int l = 0; l < LENGTHS; l++)
      for (int s = 0; s < SYSTEMS; s++) {
        problem.length = lengths[l];
        problem.electrons.data = &counts[s % COUNTS];
        problem.kT.data = &widths[s / COUNTS];
        CHECK(fermisolve_solve(context, &problem, &out->batches[problem.smearing][l][s], NULL) == 0);
      }
  problem.smearing = FERMISOLVE_FERMI_DIRAC;
  problem.electrons.data = counts;
  problem.length = LONGEST;
  CHECK(fermisolve_solve(context, &problem, &out->threaded, NULL) == 0);
  problem.length = 3;
  CHECK(fermisolve_solve(context, &problem, &out->resident, out->occupations) == 0);
  CHECK(fermisolve_resident_create(context, &problem, &resident) == 0);
  CHECK(fermisolve_resident_solve(resident, &out->resident) == 0);
  fermisolve_resident_destroy(resident);
  fermisolve_close(context);
}

static void flush_subnormals(void) {
#ifdef __SSE__
  _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined __aarch64__
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}

static int flushes(void) {
  volatile double tiny = 1e-310;
  return tiny * 0.5 == 0;
}

int main(int argc, char **argv) {
  static const int roundings[] = {FE_TONEAREST, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  static answers wanted;
  static answers got;
  CHECK(argc == 2);
  const int backend = (int)strtol(argv[1], NULL, 10);
  for (int i = 0; i < LONGEST; i++) levels[i] = i < 40 ? i - 1 : i + 2000;
  solve_everything(backend, &wanted);
  CHECK(wanted.batches[0][0][0].mu == 0.5);
  for (int habit = 0; habit < 5; habit++) {
    fesetenv(FE_DFL_ENV);
    fesetround(roundings[habit]);
    if (habit == 0) flush_subnormals();
    if (habit == 1) feenableexcept(FE_ALL_EXCEPT);
    const int traps = fegetexcept();
    solve_everything(backend, &got);
    CHECK(fegetround() == roundings[habit] && fegetexcept() == traps && !fetestexcept(FE_ALL_EXCEPT));
    fedisableexcept(FE_ALL_EXCEPT);
    CHECK(flushes() == (habit == 0));
    CHECK(memcmp((const char *)&got, (const char *)&wanted, sizeof got) == 0);
  }
  return 0;
}
