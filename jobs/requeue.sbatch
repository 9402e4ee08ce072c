#!/usr/bin/env bash
# Stops two minutes before its time limit, goes back into the queue, and resumes.
#SBATCH --job-name=fermisolve
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -eo pipefail
# shellcheck source=jobs/common.sh
source "${FERMISOLVE_JOBS:=$SLURM_SUBMIT_DIR/jobs}/common.sh"
status=0
launch_with run.backend="${FERMISOLVE_BACKEND:-gpu}" run.resume=true || status=$?
if [ "$status" = 4 ]; then
  scontrol requeue "$SLURM_JOB_ID"
  sleep 60 # Slurm ends the script; an exit of its own would race with the requeue
fi
exit "$status"
