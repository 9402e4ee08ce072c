# shellcheck shell=bash
# What the job scripts share. Each has the user's words in its own arguments when it reads this file.

# shellcheck source=jobs/site.sh
source "$FERMISOLVE_JOBS/site.sh"
user_words=("$@")

# Launches with the user's words, and with each section.key=value given here whose key they do not set.
launch_with() {
  local words=("${user_words[@]}") default word
  for default in "$@"; do
    for word in "${user_words[@]}"; do
      word=${word// /}
      [[ ${word,,} != "${default%%=*}="* ]] || continue 2
    done
    words+=("$default")
  done
  launch "${words[@]}"
}
