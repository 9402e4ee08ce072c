/* A report's transport as BoltzTraP2's tables. They count holes as positive, have the temperature fastest,
 * and list a tensor with its first index fastest. A column that a report lacks holds NaN. */
#include "app/show/layouts.h"
#include "io/units.h"

enum { MU, TEMPERATURE, NET_ELECTRONS, SIGMA, SEEBECK, KAPPA, SOURCES };

static const char *const paths[SOURCES] = {
    "mu", "transport/temperature", "transport/net_electrons", "sigma_tau", "seebeck", "kappa_tau"};

static int entries_of(int source) {
  return source >= SIGMA ? 9 : 1;
}

static double third_of_trace(const double *tensor) {
  return (tensor[0] + tensor[4] + tensor[8]) / 3;
}

static void print_number(double value) {
  printf(" %19.12g", isnan(value) ? FS_NAN : value + 0.0);
}

static int print_row(const fs_dataset *datasets, int64_t item, double in_rydberg, bool components) {
  double values[SOURCES][9];
  for (int source = 0; source < SOURCES; source++) {
    const fs_range range = {.first = item * entries_of(source), .count = entries_of(source)};
    FS_TRY(fs_dataset_read(&datasets[source], range, FS_AS_DOUBLE, values[source]));
  }
  print_number(values[MU][0] * in_rydberg);
  print_number(values[TEMPERATURE][0]);
  print_number(-values[NET_ELECTRONS][0]);
  const double means[] = {FS_NAN, third_of_trace(values[SEEBECK]), third_of_trace(values[SIGMA]),
                          FS_NAN, third_of_trace(values[KAPPA]),   FS_NAN,
                          FS_NAN};
  for (int i = 0; !components && i < FS_COUNT_OF(means); i++) print_number(means[i]);
  for (int source = SIGMA; components && source < SOURCES; source++)
    for (int entry = 0; entry < 9; entry++) print_number(values[source][entry % 3 * 3 + entry / 3]);
  putchar('\n');
  return 0;
}

static int find_rydbergs(hid_t report, double *in_rydberg) {
  char *name = NULL;
  int unit = FERMISOLVE_EV;
  FS_TRY(fs_hdf5_text_attribute(report, "mu", "unit", &name));
  const int error = name ? fs_parse_name(name, fermisolve_unit_name, &unit) : 0;
  free(name);
  *in_rydberg = fermisolve_unit_in_ev(unit) / fermisolve_unit_in_ev(FERMISOLVE_RYDBERG);
  return error;
}

static int print_table(hid_t report, const int64_t shape[5], bool components, fs_dataset *datasets) {
  const int64_t others = shape[2] * shape[3] * shape[4];
  double in_rydberg;
  FS_TRY(find_rydbergs(report, &in_rydberg));
  for (int source = 0; source < SOURCES; source++) {
    FS_TRY(fs_dataset_open(&datasets[source], report, paths[source], NULL));
    if (datasets[source].count != shape[1] * others * entries_of(source))
      return fs_refuse("%s does not match status in shape", paths[source]);
  }
  if (components)
    puts("# Ef[Ry] T[K] N[e/uc] sigma/tau0[1/(ohm*m*s)] S[V/K] kappae/tau0[W/(m*K*s)]");
  else
    puts("# Ef[Ry] T[K] N[e/uc] DOS(ef)[1/(Ha*uc)] S[V/K] sigma/tau0[1/(ohm*m*s)] RH[m**3/C] "
         "kappae/tau0[W/(m*K*s)] cv[J/(mol*K)] chi[m**3/mol]");
  for (int64_t row = 0; row < shape[1] * others && !ferror(stdout); row++)
    FS_TRY(print_row(datasets, row % shape[1] * others + row / shape[1], in_rydberg, components));
  return 0;
}

int fs_print_boltztrap(hid_t report, const int64_t shape[5], bool components) {
  if (!fs_hdf5_has(report, "sigma_tau"))
    return fs_refuse("it has no transport; solve with output.transport = true");
  if (shape[0] != 1)
    return fs_refuse("BoltzTraP2's tables hold one system, and it has %lld; use --csv", (long long)shape[0]);
  fs_dataset datasets[SOURCES] = {0};
  const int error = print_table(report, shape, components, datasets);
  for (int source = 0; source < SOURCES; source++) fs_dataset_close(&datasets[source]);
  return error;
}
