/* The refine command: writes the k-points to add to a run, as its program's input. */
#include "io/refine.h"
#include "app/commands.h"
#include "io/draft.h"

static const char usage[] =
    "usage: fermisolve refine CONFIG --mesh N1,N2,N3 -o FILE [OPTION...] [section.key=value ...]\n"
    "Lists the k-points of a finer mesh that hold the carriers at the config's temperatures and dopings.\n"
    "Run them non-self-consistently, and add that run with: fermisolve import RUN --with EXTRA_RUN\n\n"
    "  --format NAME   vasp, espresso, abinit or table (that of the run's program)\n"
    "  --share X       of the carriers that they must hold (0.999)\n";

/* In the order of fs_program. */
static const char *format_name(int number) {
  static const char *const names[] = {"table", "vasp", "espresso", "abinit"};
  return number < FS_COUNT_OF(names) ? names[number] : NULL;
}

typedef struct {
  const char *output;
  fs_list mesh;
  double share;
  int format; /* or -1 */
  fs_config config;
  fs_input input;
  fs_refinement chosen;
  fs_draft draft;
} refine_state;

static int take(void *context, const char *name, const char *value) {
  refine_state *state = context;
  if (strcmp(name, "format") == 0) return fs_parse_name(value, format_name, &state->format);
  if (strcmp(name, "share") == 0) return fs_parse_number(value, &state->share);
  if (strcmp(name, "output") == 0) {
    state->output = value;
    return 0;
  }
  state->mesh.count = 0;
  return fs_parse_mesh(value, &state->mesh);
}

static void print_kpoints(FILE *out, int format, const fs_list *kpoints) {
  const long long count = kpoints->count / 3;
  if (format == FS_VASP)
    fprintf(out, "k-points from fermisolve refine, for ICHARG = 11\n%lld\nReciprocal\n", count);
  if (format == FS_ESPRESSO) fprintf(out, "K_POINTS crystal\n%lld\n", count);
  if (format == FS_ABINIT) fprintf(out, "iscf -2\nkptopt 0\nnkpt %lld\nkpt\n", count);
  const char *weight = format == FS_VASP || format == FS_ESPRESSO ? " 1" : "";
  for (const double *k = kpoints->values; k < kpoints->values + kpoints->count; k += 3)
    fprintf(out, "%.14f %.14f %.14f%s\n", k[0], k[1], k[2], weight);
}

static int write_kpoints(refine_state *state) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  if (!out) return fs_out_of_memory("the k-points");
  print_kpoints(out, state->format < 0 ? (int)state->chosen.program : state->format, &state->chosen.kpoints);
  fs_draft *draft = &state->draft;
  int error = fclose(out) ? fs_out_of_memory("the k-points") : fs_draft_open(draft, draft->fresh);
  if (!error) error = fs_write_at(draft->descriptor, text, (int64_t)size, 0, draft->fresh);
  if (!error) error = fs_draft_move(draft, draft->path);
  free(text);
  return error;
}

static int open_input(refine_state *state, const char *config, int count, char **overrides) {
  FS_TRY(fs_draft_plan(&state->draft, state->output));
  FS_TRY(fs_config_load(&state->config, config, count, overrides));
  if (fs_draft_threatens(&state->draft, config) ||
      fs_draft_threatens(&state->draft, state->config.of[FS_KEY_FILE].text))
    return fs_refuse("the output %s is the config or its input", state->output);
  /* Any mesh makes the input give band models. */
  FS_TRY(fs_config_override(&state->config, "interpolate.mesh=2,2,2"));
  FS_TRY(fs_input_open(&state->input, &state->config));
  if (state->input.defects) FS_TRY(fs_defects_check(&state->config, state->input.defects));
  return fs_input_load(&state->input, (fs_range){.first = 0, .count = state->input.problem.systems});
}

static int refine(refine_state *state, int argc, char **argv) {
  static const char *const options[] = {"output=", "mesh=", "format=", "share=", NULL};
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, state));
  if (!state->output || !state->mesh.count || optind == argc)
    return fs_refuse("refine needs a config, --mesh and -o FILE");
  FS_TRY(open_input(state, argv[optind], argc - optind - 1, argv + optind + 1));
  int64_t mesh[3];
  for (int axis = 0; axis < 3; axis++) mesh[axis] = (int64_t)fmin(state->mesh.values[axis], 1e9);
  FS_TRY(fs_choose_kpoints(&state->input, mesh, state->share, &state->chosen));
  fs_warnings_print(&state->config.warnings, "warning", stderr);
  if (!state->chosen.kpoints.count) {
    printf("wrote nothing: the run has every k-point of that mesh that holds carriers\n");
    return 0;
  }
  FS_TRY(write_kpoints(state));
  printf("wrote %s: %lld of the mesh's %lld irreducible k-points\n", state->output,
         (long long)state->chosen.kpoints.count / 3, (long long)state->chosen.irreducible);
  return 0;
}

int fs_refine_command(int argc, char **argv) {
  refine_state state = {.share = 0.999, .format = -1};
  const int error = refine(&state, argc, argv);
  fs_draft_close(&state.draft, false);
  fs_input_close(&state.input);
  fs_config_free(&state.config);
  free(state.chosen.kpoints.values);
  free(state.mesh.values);
  return error;
}
