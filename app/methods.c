#include "app/methods.h"
#include "library/context.h"

static int prepare_method(fs_methods *methods, const fs_input *input, fs_batch whole, int64_t number) {
  const fs_input_method *given = &input->methods[number];
  fs_method *method = &methods->each[number];
  FS_TRY(fs_method_init(method, given->smearing, given->order, whole.method.tolerance));
  method->properties = whole.method.properties;
  method->mu_given = whole.method.mu_given;
  whole.method = *method;
  if (input->defects && fs_add_defects(&methods->defects, &whole))
    return fs_refuse("%s; set solver.smearing = fermi-dirac", fermisolve_last_error());
  if (!fs_is_tetrahedral(given->smearing)) return 0;
  method->mesh = &methods->meshes[number];
  return fs_mesh_prepare(&methods->meshes[number], &given->mesh, given->smearing,
                         fs_levels_of(&whole, number).count);
}

int fs_methods_prepare(fs_methods *methods, const fs_input *input) {
  fs_batch whole;
  fs_culprit culprit;
  FS_TRY(fs_batch_from_description(&input->problem, true, &whole));
  if (input->defects && fs_defects_prepare(&methods->defects, &input->defects->problem, &culprit))
    return fs_defects_blame(input->config, input->defects, culprit.row, culprit.fixed);
  methods->each = fs_allocate(input->method_count, sizeof *methods->each);
  methods->meshes = calloc((size_t)input->method_count, sizeof *methods->meshes);
  if (!methods->each || !methods->meshes) return fs_out_of_memory("the methods");
  while (methods->count < input->method_count) {
    const int error = prepare_method(methods, input, whole, methods->count++);
    if (error) return fs_fail(error, "%s: %s", input->files.items[0], fermisolve_last_error());
  }
  return 0;
}

void fs_methods_free(fs_methods *methods) {
  for (int64_t i = 0; i < methods->count; i++) fs_mesh_free(&methods->meshes[i]);
  fs_defects_free(&methods->defects);
  free(methods->meshes);
  free(methods->each);
}

int fs_whole_batch(const fs_methods *methods, const fs_input *input, fs_batch *whole) {
  FS_TRY(fs_batch_from_description(&input->problem, true, whole));
  whole->method = *methods->each;
  return input->defects ? fs_add_defects(&methods->defects, whole) : 0;
}
