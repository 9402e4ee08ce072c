#include "app/terminal.h"
#include "common.h"
#include "io/units.h"

enum { RANKS_LISTED = 16 };

static void print_placements(const fs_placement *placements, int count) {
  bool shared = false;
  for (int rank = 0; rank < count; rank++) {
    const fermisolve_choices *choices = &placements[rank].choices;
    for (int other = (int)fs_larger(0, rank - 256); other < rank; other++)
      shared |= *choices->identity && strcmp(choices->identity, placements[other].choices.identity) == 0;
    if (rank >= RANKS_LISTED) continue;
    printf("  rank %d on %s: %s", rank, placements[rank].world.host, choices->device);
    if (*choices->identity)
      printf(" (GPU %d, transfer %s)", choices->options.device, fs_transfer_name(choices->options.transfer));
    printf(", %d thread%s\n", choices->options.threads, choices->options.threads == 1 ? "" : "s");
  }
  if (count > RANKS_LISTED) printf("  and %d more ranks, listed in the report\n", count - RANKS_LISTED);
  if (shared) puts("note     some ranks share a GPU");
  if (placements->world.idle_cores >= count && placements->world.idle_cores > 0)
    printf("note     mpirun's binding leaves %d core%s of this host idle, which costs speed; try mpirun "
           "--bind-to none\n",
           placements->world.idle_cores, placements->world.idle_cores == 1 ? "" : "s");
}

void fs_print_banner(const fs_report *report, const fs_placement *placements, int count) {
  const fs_input *input = report->input;
  const fermisolve_problem *problem = &input->problem;
  printf("fermisolve %s\ninput    %s: %lld system%s, ", FERMISOLVE_VERSION,
         input->config->of[FS_KEY_FILE].text, (long long)problem->systems, problem->systems == 1 ? "" : "s");
  if (!fs_input_has_hamiltonian(input)) printf("%lld levels, ", (long long)input->levels.count);
  printf("%s",
         input->own_smearings ? "each with its own smearing" : fermisolve_smearing_name(problem->smearing));
  if (problem->smearing == FERMISOLVE_METHFESSEL_PAXTON && !input->own_smearings)
    printf(" order %d", problem->order);
  if (input->swept)
    printf(", sweep of %lld x %lld", (long long)problem->kT_axis.count,
           (long long)problem->excess_axis.count);
  if (input->defects)
    printf(" x %lld x %lld\ndefects  %lld in %lld states, with %s statistics",
           (long long)input->defects->anneals, (long long)input->defects->points,
           (long long)problem->defects->defects, (long long)problem->defects->rows,
           problem->defects->dilute ? "dilute" : "exclusion");
  const fs_setting *weights = &input->config->of[FS_KEY_WEIGHTS];
  if (problem->interpolation)
    printf("\nlevels   from %s, on the mesh %s",
           fs_input_has_hamiltonian(input) ? "each system's band model" : "a fit of each run",
           input->config->of[FS_KEY_MESH].text);
  else if (!input->own_smearings && fs_is_tetrahedral(problem->smearing))
    printf("\nweights  from the mesh");
  else if (weights->dataset)
    printf("\nweights  from %s%s", weights->dataset, input->weights.rounded ? ", in single precision" : "");
  else
    printf("\nweights  %g for every level, %s", problem->weight,
           weights->text ? "from input.weights" : "by default");
  printf("\nunit     %s, %s", fermisolve_unit_name(fs_input_unit(input)), input->unit_origin);
  printf("\nbackend  %s", fermisolve_backend_name(placements->choices.options.backend));
  if (*placements->choices.reason)
    printf(", because there is no GPU to use: %s", placements->choices.reason);
  else if (!input->config->of[FS_KEY_BACKEND].given)
    printf(", because a GPU is present");
  putchar('\n');
  print_placements(placements, count);
  if (report->resumed)
    printf("resuming with %lld of %lld done\n", (long long)report->resumed, (long long)fs_input_items(input));
}

void fs_print_progress(FILE *out, const fs_report *report, int64_t solved, double seconds,
                       const fs_shared_mesh *mesh) {
  const int64_t items = fs_input_items(report->input);
  const int64_t left = items - report->resumed - solved;
  fprintf(out, "progress %.1f%% after %.0f s", 100.0 * (double)(items - left) / (double)items, seconds);
  if (solved) fprintf(out, ", about %.0f s to go", seconds * (double)left / (double)solved);
  if (mesh->divisions[0])
    fprintf(out, "; %.1f%% of a pass over the mesh %lld x %lld x %lld", 100 * mesh->fraction,
            (long long)mesh->divisions[0], (long long)mesh->divisions[1], (long long)mesh->divisions[2]);
  fputc('\n', out);
}

void fs_print_summary(const fs_report *report, const fs_outcome *outcome) {
  const fermisolve_timing *timing = &outcome->timing;
  const fermisolve_validation *validation = &outcome->validation;
  double seconds = fmax(timing->pipeline, 1e-9);
  printf("solved   %lld in %.3g s: %.4g per second, %.3g GB/s\nstatus  ", (long long)timing->items,
         timing->pipeline, (double)timing->items / seconds, (double)timing->bytes / seconds * 1e-9);
  for (int status = 0, listed = 0; status < FS_STATUS_LIMIT; status++)
    if (report->tally.statuses[status] && fermisolve_status_name(status))
      printf("%s %lld %s", listed++ ? "," : "", (long long)report->tally.statuses[status],
             fermisolve_status_name(status));
  if (validation->checked)
    printf("\nchecked  %lld against the reference: mu differs by at most %.2g %s; the worst value uses %.2g "
           "of its allowance",
           (long long)validation->checked, validation->mu,
           fermisolve_unit_name((int)report->input->config->of[FS_KEY_UNIT].integer), validation->share);
  else
    printf("\nchecked  none against the reference");
  printf("\nreport   %s\n", report->draft.path);
}
