/* Gradients on a CPU. This file is compiled once for each instruction set. */
#include "observe/gradient.h"
#include "cpu/cpu.h"

void FS_CPU_PULL_BACK(const fs_batch *batch, const fermisolve_gradient *gradient, fs_range systems) {
  const fs_team team = fs_team_of_one();
  for (int64_t system = systems.first; system < systems.first + systems.count; system++)
    if (batch->method.family == FS_FERMI)
      fs_pull_back_system(FS_FERMI, &team, batch, gradient, system);
    else
      fs_pull_back_system(FS_GAUSS, &team, batch, gradient, system);
}
