/* The list of smearings. A new Hermite series needs a row here, a public name and its reference formula. */
#include "numerics/method.h"
#include "common.h"

static void fermi_dirac(fs_method *method) {
  method->family = FS_FERMI;
}

static void gaussian(fs_method *method) {
  method->family = FS_GAUSS;
  method->entropy[0] = 0.5;
}

static void methfessel_paxton(fs_method *method) {
  double coefficient = 1;
  for (ptrdiff_t k = 1; k <= method->order; k++) {
    coefficient /= -4.0 * (double)k;
    method->occupation[2 * k - 1] = coefficient;
  }
  method->entropy[(ptrdiff_t)2 * method->order] = coefficient / 2;
  method->family = method->order <= 2 ? FS_FEW_TERMS : FS_MANY_TERMS;
}

static void cold(fs_method *method) {
  method->family = FS_FEW_TERMS;
  method->shift = sqrt(0.5);
  method->occupation[0] = sqrt(0.5);
  method->entropy[1] = sqrt(0.125);
}

/* The density is (3/2 - x^2 + a (3/2 x - x^3)) e^(-x^2) / sqrt(pi). */
static void marzari(fs_method *method, double a) {
  method->family = FS_FEW_TERMS;
  method->degree = 2;
  method->occupation[1] = -0.25;
  method->occupation[2] = -a / 8;
  method->entropy[1] = -3 * a / 8;
  method->entropy[2] = -0.125;
  method->entropy[3] = -a / 16;
}

static void abinit_occopt4(fs_method *method) {
  marzari(method, -0.5634);
}

static void abinit_occopt5(fs_method *method) {
  marzari(method, -0.8165);
}

static const struct {
  const char *name;
  void (*define)(fs_method *);
} smearings[] = {
    [FERMISOLVE_FERMI_DIRAC] = {"fermi-dirac", fermi_dirac},
    [FERMISOLVE_GAUSSIAN] = {"gaussian", gaussian},
    [FERMISOLVE_METHFESSEL_PAXTON] = {"methfessel-paxton", methfessel_paxton},
    [FERMISOLVE_COLD] = {"cold", cold},
    [FERMISOLVE_ABINIT_OCCOPT4] = {"abinit-occopt4", abinit_occopt4},
    [FERMISOLVE_ABINIT_OCCOPT5] = {"abinit-occopt5", abinit_occopt5},
    [FERMISOLVE_TETRAHEDRA] = {"tetrahedra", fermi_dirac},
    [FERMISOLVE_TETRAHEDRA_LINEAR] = {"tetrahedra-linear", fermi_dirac},
    [FERMISOLVE_TETRAHEDRA_OPTIMIZED] = {"tetrahedra-optimized", fermi_dirac},
};

const char *fermisolve_smearing_name(int smearing) {
  if (smearing < 0 || smearing >= FS_COUNT_OF(smearings)) return NULL;
  return smearings[smearing].name;
}

int fs_method_init(fs_method *method, int smearing, int order, double tolerance) {
  if (!fermisolve_smearing_name(smearing))
    return fs_fail(FERMISOLVE_ERROR_ARGUMENT, "there is no smearing number %d", smearing);
  if (smearing != FERMISOLVE_METHFESSEL_PAXTON) order = 1;
  if (order < 1 || order > FERMISOLVE_MAX_ORDER)
    return fs_fail(FERMISOLVE_ERROR_ARGUMENT, "order is %d; it must be from 1 to %d", order,
                   FERMISOLVE_MAX_ORDER);
  if (!(tolerance >= 0 && tolerance < 1))
    return fs_fail(FERMISOLVE_ERROR_ARGUMENT,
                   "closed_shell_tolerance is %g; it must be at least 0 and under 1", tolerance);
  *method = (fs_method){.smearing = smearing, .order = order, .degree = order, .tolerance = tolerance};
  smearings[smearing].define(method);
  return 0;
}
