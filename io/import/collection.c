#include "io/import/collection.h"
#include "common.h"

static int add_name(fs_strings *names, const char *name, const char *part) {
  char **items = realloc(names->items, (size_t)(names->count + 1) * sizeof *items);
  if (items) names->items = items;
  if (!items || asprintf(&items[names->count], "%s%s", name, part) < 0) return fs_out_of_memory("names");
  names->count++;
  return 0;
}

/* Weights are scaled so that each band holds exactly its degeneracy. As printed, to 8 digits, they would dope
 * an insulator. */
static int add_system(fs_collection *collection, const char *name, const fs_native *run, int part) {
  static const char *const parts[][2] = {{"", ""}, {" (up)", " (down)"}, {" (valence)", " (conduction)"}};
  long double total = 0;
  for (int64_t k = 0; k < run->weights.count; k++) total += run->weights.values[k];
  long double scale = 2 / (total * run->spins * run->spinors);
  for (int64_t i = 0; i < run->levels.count; i++) {
    int64_t band = i % run->bands, k = i / run->bands % run->weights.count,
            spin = i / run->bands / run->weights.count;
    int64_t belongs =
        run->split == FS_FIXED_MOMENT ? spin : run->split == FS_QUASI_FERMI && band >= run->valence_bands;
    if (belongs != part || isnan(run->levels.values[i])) continue;
    FS_TRY(fs_list_append(&collection->levels, run->levels.values[i]));
    FS_TRY(fs_list_append(&collection->weights, (double)(run->weights.values[k] * scale)));
  }
  double electrons = run->electrons;
  if (run->split == FS_FIXED_MOMENT) electrons = (electrons + (part ? -run->moment : run->moment)) / 2;
  if (run->split == FS_QUASI_FERMI) electrons = part ? run->excited : electrons - run->holes;
  FS_TRY(fs_list_append(&collection->ends, (double)collection->levels.count));
  FS_TRY(fs_list_append(&collection->electrons, electrons));
  FS_TRY(fs_list_append(&collection->kT,
                        run->split == FS_QUASI_FERMI && part ? run->conduction_width : run->width));
  FS_TRY(fs_list_append(&collection->volume, run->volume));
  FS_TRY(fs_list_append(&collection->native_mu, run->fermi[part]));
  return add_name(&collection->names, name, parts[run->split][part]);
}

int fs_collection_add(fs_collection *collection, const char *name, const fs_native *run) {
  collection->smearing = run->smearing;
  collection->order = run->order;
  FS_TRY(add_system(collection, name, run, 0));
  return run->split ? add_system(collection, name, run, 1) : 0;
}

static int write_offsets(const fs_list *ends, hid_t file) {
  int64_t *offsets = calloc((size_t)ends->count + 1, sizeof *offsets);
  if (!offsets) return fs_out_of_memory("offsets");
  for (int64_t s = 0; s < ends->count; s++) offsets[s + 1] = (int64_t)ends->values[s];
  int error =
      fs_hdf5_write(file, "offsets", H5T_NATIVE_INT64, 1, &(hsize_t){(hsize_t)ends->count + 1}, offsets);
  free(offsets);
  return error;
}

int fs_collection_write(const fs_collection *c, hid_t file) {
  const struct {
    const char *path, *unit;
    const fs_list *list;
  } datasets[] = {{"levels", "eV", &c->levels},         {"weights", NULL, &c->weights},
                  {"electrons", NULL, &c->electrons},   {"kT", "eV", &c->kT},
                  {"volume", "angstrom^3", &c->volume}, {"native_mu", "eV", &c->native_mu}};
  for (int i = 0; i < FS_COUNT_OF(datasets); i++) {
    FS_TRY(fs_hdf5_write_doubles(file, datasets[i].path, datasets[i].list->count, datasets[i].list->values));
    if (datasets[i].unit) FS_TRY(fs_hdf5_set_text(file, datasets[i].path, "unit", datasets[i].unit));
  }
  FS_TRY(write_offsets(&c->ends, file));
  FS_TRY(fs_hdf5_write_strings(file, "names", c->names.count, c->names.items));
  FS_TRY(fs_hdf5_set_text(file, "/", "smearing", fermisolve_smearing_name(c->smearing)));
  return fs_hdf5_set_integer(file, "/", "order", c->order);
}

void fs_collection_free(fs_collection *c) {
  fs_list *lists[] = {&c->levels, &c->weights, &c->ends, &c->electrons, &c->kT, &c->volume, &c->native_mu};
  for (size_t i = 0; i < sizeof lists / sizeof(fs_list *); i++) free(lists[i]->values);
  fs_strings_free(&c->names);
}
