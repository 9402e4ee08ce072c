#include "io/import/vasp.h"

const char *const fs_vasp_tag_names[FS_VASP_TAGS] = {"NELECT", "ISMEAR",  "SIGMA",   "NUPDOWN",
                                                     "NELM",   "NSW",     "IBRION",  "EDIFF",
                                                     "EDIFFG", "PSTRESS", "LSORBIT", "LNONCOLLINEAR"};

fs_vasp_run fs_vasp_defaults(void) {
  return (fs_vasp_run){.of = {[FS_NELECT] = NAN,
                              [FS_ISMEAR] = 1,
                              [FS_SIGMA] = 0.2,
                              [FS_NUPDOWN] = -1,
                              [FS_NELM] = 60,
                              [FS_IBRION] = -1,
                              [FS_EDIFF] = 1e-4,
                              [FS_EDIFFG] = 1e-3},
                       .last_change = NAN};
}

int fs_check_vasp_tags(const fs_vasp_run *tags) {
  for (int tag = FS_NELECT; tag <= FS_SIGMA; tag++)
    if (!tags->seen[tag]) return fs_refuse("its parameters lack %s", fs_vasp_tag_names[tag]);
  return 0;
}

void fs_apply_vasp_tags(const fs_vasp_run *tags, fs_native *run) {
  const double *of = tags->of;
  const double ismear = of[FS_ISMEAR];
  run->electrons = of[FS_NELECT];
  run->spinors = of[FS_LSORBIT] != 0 || of[FS_LNONCOLLINEAR] != 0 ? 2 : 1;
  run->width = of[FS_SIGMA];
  const char *remark = ismear <= -4 ? " (tetrahedra)" : "";
  if (ismear == -2) remark = " (fixed occupations)";
  snprintf(run->method, sizeof run->method, "ISMEAR = %g%s", ismear, remark);
  if (ismear == -2) run->smearing = FS_FIXED;
  if (ismear == -4 || ismear == -14) run->smearing = FERMISOLVE_TETRAHEDRA_LINEAR;
  if (ismear == -5 || ismear == -15) run->smearing = FERMISOLVE_TETRAHEDRA;
  run->width_unused = ismear == -4 || ismear == -5;
  if (ismear == -1) run->smearing = FERMISOLVE_FERMI_DIRAC;
  if (ismear == 0) run->smearing = FERMISOLVE_GAUSSIAN;
  if (ismear >= 1 && ismear <= FERMISOLVE_MAX_ORDER) {
    run->smearing = FERMISOLVE_METHFESSEL_PAXTON;
    run->order = (int)ismear;
  }
  if (run->spins != 2 || of[FS_NUPDOWN] < 0) return;
  run->split = FS_FIXED_MOMENT;
  run->moment = of[FS_NUPDOWN];
  run->fermi[0] = NAN; /* the file has one value and does not say whose it is */
}

/* A run of one electronic step, or with a tolerance of 0, was meant to stop at its limit. */
bool fs_vasp_converged(const fs_vasp_run *tags, bool last) {
  const double *of = tags->of;
  bool electrons = of[FS_NELM] <= 1 || of[FS_EDIFF] == 0 || (double)tags->electronic_steps != of[FS_NELM] ||
                   fabs(tags->last_change) < of[FS_EDIFF];
  bool relaxes = last && of[FS_IBRION] >= 1 && of[FS_IBRION] <= 3 && of[FS_NSW] > 1 && of[FS_EDIFFG] != 0;
  return electrons && !(relaxes && (double)tags->ionic_steps >= of[FS_NSW]);
}

int fs_vasp_heading_numbers(const fs_source *source) {
  const char *line = source->data + (fs_source_begins_with(source, "\ufeff", 0) ? 3 : 0);
  int counts[6];
  line += strspn(line, " \t\r\n");
  for (int i = 0; i < 6; i++) {
    char copy[256];
    const char *text = copy;
    size_t length = strcspn(line, "\r\n");
    snprintf(copy, sizeof copy, "%.*s", (int)fs_smaller(255, (int64_t)length), line);
    counts[i] = i == 3 ? strcasestr(copy, "CAR") != NULL : fs_scan_numbers(&text, (double[6]){0}, 6);
    line += length + (line[length] != 0) + (line[length] == '\r' && line[length + 1] == '\n');
  }
  if (counts[0] != 4 || counts[1] != 5 || !counts[3]) return 0;
  const bool ends_early = !counts[5] && !*line;
  return ends_early ? 5 : counts[5];
}

int fs_read_vasp_heading(fs_reading *reading, int count, fs_vasp_heading *heading) {
  char *line;
  double first_line[4];
  double volume;
  FS_TRY(fs_source_needed_line(&reading->source, &line));
  FS_TRY(fs_line_numbers(line, first_line, 4));
  FS_TRY(fs_source_needed_line(&reading->source, &line));
  FS_TRY(fs_line_numbers(line, &volume, 1));
  for (int i = 0; i < 3; i++) FS_TRY(fs_source_line(&reading->source, &line));

  /* The fifth line is the user's SYSTEM, which VASP cuts to 40 characters, or LOBSTER's longer sentence. */
  *heading = (fs_vasp_heading){.ions = first_line[0],
                               .spins = first_line[3],
                               .by_lobster = line && strstr(line, "LOBSTER") && strlen(fs_trim(line)) > 40};
  /* VASP gives the volume for each ion, and LOBSTER that of the cell. */
  reading->run.volume = heading->by_lobster ? volume : volume * heading->ions;
  FS_TRY(fs_source_needed_line(&reading->source, &line));
  return fs_line_numbers(line, heading->sixth_line, count);
}

double fs_vasp_pressure_term(const fs_vasp_run *tags, double volume) {
  const double kilobars_in_ev_per_cubic_angstrom = 1602.17733; /* by VASP's own charge of the electron */
  return tags->of[FS_PSTRESS] == 0 ? 0 : tags->of[FS_PSTRESS] * volume / kilobars_in_ev_per_cubic_angstrom;
}

int fs_set_vasp_species(const fs_vasp_species *species, double valence_rounding, fs_native *run) {
  double neutral = 0;
  double rounding = 1e-6;
  run->elements = 0;
  run->kinds.count = 0;
  for (int i = 0; i < FS_MOST_SPECIES && species->ions[i] > 0; i++) {
    const double share = i < species->shares_given ? species->shares[i] : 1;
    const double valence = species->valences[i] > 0 ? species->valences[i] : FS_NAN;
    fs_add_atoms(run, species->elements[i], species->ions[i] * share);
    for (int ion = 0; ion < species->ions[i] && run->kinds.count < run->positions.count / 3; ion++)
      FS_TRY(fs_list_append(&run->kinds, i));
    neutral += species->ions[i] * share * valence;
    if (valence != floor(valence)) rounding += valence_rounding * species->ions[i];
    if (share != 1) rounding += valence_rounding * species->ions[i] * valence;
  }
  fs_set_neutral_count(run, neutral, rounding);
  return 0;
}
