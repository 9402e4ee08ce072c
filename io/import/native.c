#include "io/import/native.h"
#include <ctype.h>

int fs_offer(fs_reading *reading, int64_t step, bool last) {
  reading->step = reading->options->steps ? step : 0;
  if (last) reading->source.line = 0; /* what is wrong from here on is in no one line */
  return last || reading->options->steps ? reading->take(reading) : 0;
}

fs_native fs_blank_native(void) {
  return (fs_native){.spins = 1,
                     .spinors = 1,
                     .width = NAN,
                     .smearing = FS_FOREIGN,
                     .order = 1,
                     .fermi = {NAN, NAN},
                     .cell = {NAN},
                     .volume = NAN,
                     .total_energy = NAN,
                     .converged = NAN};
}

void fs_native_free(fs_native *run) {
  free(run->levels.values);
  free(run->occupations.values);
  free(run->weights.values);
  free(run->kpoints.values);
  free(run->other_widths.values);
  free(run->positions.values);
  free(run->kinds.values);
  free(run->vectors.values);
  free(run->hamiltonian.values);
  free(run->moments.values);
  free(run->mesh.rotations.values);
  free(run->mesh.tetrahedra.values);
  *run = fs_blank_native();
}

void fs_set_cell(fs_native *run, const double *vectors, double scale) {
  double *v = run->cell;
  for (int i = 0; i < 9; i++) v[i] = vectors[i] * scale;
  run->volume = fabs(fs_determinant(v));
}

void fs_add_atoms(fs_native *run, const char *label, double count) {
  label += strspn(label, " \t");
  if (!isalpha((unsigned char)*label)) return;
  char symbol[3] = {(char)toupper((unsigned char)label[0]),
                    (char)(isalpha((unsigned char)label[1]) ? tolower((unsigned char)label[1]) : 0)};
  int i = 0;
  while (i < run->elements && strcmp(run->atoms[i].symbol, symbol) != 0) i++;
  if (i == FS_MOST_ELEMENTS) return;
  if (i == run->elements) run->atoms[run->elements++].count = 0;
  memcpy(run->atoms[i].symbol, symbol, sizeof symbol);
  run->atoms[i].count += count;
}

void fs_reduce_positions(fs_list *positions, const double *cell) {
  double reciprocal[9];
  fs_reciprocal_basis(cell, reciprocal);
  for (int64_t first = 0; first + 2 < positions->count; first += 3) {
    double reduced[3] = {0};
    for (int i = 0; i < 9; i++) reduced[i / 3] += reciprocal[i] * positions->values[first + i % 3];
    memcpy(positions->values + first, reduced, sizeof reduced);
  }
}

int fs_copy_list(fs_list *to, const fs_list *from) {
  to->count = 0;
  for (int64_t i = 0; i < from->count; i++) FS_TRY(fs_list_append(to, from->values[i]));
  return 0;
}

void fs_set_neutral_count(fs_native *run, double neutral, double rounding) {
  run->excess = neutral > 0 && fabs(run->electrons - neutral) > rounding ? run->electrons - neutral : 0;
}

void fs_set_total_energy(fs_native *run, double free_energy, double entropy_term) {
  int power = 2;
  if (run->smearing == FERMISOLVE_METHFESSEL_PAXTON) power = 2 * run->order + 2;
  if (run->smearing == FERMISOLVE_COLD || run->smearing == FERMISOLVE_ABINIT_OCCOPT4 ||
      run->smearing == FERMISOLVE_ABINIT_OCCOPT5)
    power = 3;
  run->total_energy = free_energy - entropy_term / power;
}

int fs_put_spins_first(fs_native *run) {
  for (int which = 0; run->spins == 2 && which < 2; which++) {
    fs_list *list = which ? &run->occupations : &run->levels;
    if (list->count != 2 * run->weights.count * run->bands) continue;
    double *copy = fs_allocate(list->count, sizeof *copy);
    if (!copy) return fs_out_of_memory("levels");
    memcpy(copy, list->values, (size_t)list->count * sizeof *copy);
    for (int64_t i = 0; i < list->count; i++) {
      int64_t row = i / run->bands;
      list->values[(row % 2 * run->weights.count + row / 2) * run->bands + i % run->bands] = copy[i];
    }
    free(copy);
  }
  return 0;
}

double fs_stored_count(const fs_native *run, int64_t spin) {
  double count = 0;
  double total = 0;
  if (run->occupations.count != run->spins * run->weights.count * run->bands) return FS_NAN;
  for (int64_t k = 0; k < run->weights.count; k++) {
    total += run->weights.values[k];
    for (int64_t band = 0, i = (spin * run->weights.count + k) * run->bands; band < run->bands; band++, i++)
      count += isnan(run->levels.values[i]) ? 0 : run->weights.values[k] * run->occupations.values[i];
  }
  return count / total;
}
