#!/usr/bin/env bash
# No GPU.
#SBATCH --job-name=fermisolve
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=16
#SBATCH --time=00:30:00
set -eo pipefail
# shellcheck source=jobs/common.sh
source "${FERMISOLVE_JOBS:=$SLURM_SUBMIT_DIR/jobs}/common.sh"
launch_with run.backend=cpu
