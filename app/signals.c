#include "app/signals.h"
#include "common.h"

static volatile sig_atomic_t stop_signal;

static void note_signal(int number) {
  stop_signal = number;
}

/* A parent may have left the signals blocked. */
static void handle_with(void (*handler)(int)) {
  static const int numbers[] = {SIGUSR1, SIGTERM, SIGINT};
  sigset_t handled;
  sigemptyset(&handled);
  for (int i = 0; i < FS_COUNT_OF(numbers); i++) {
    sigaction(numbers[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
    sigaddset(&handled, numbers[i]);
  }
  pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
}

const volatile sig_atomic_t *fs_catch_stop_signals(void) {
  handle_with(note_signal);
  return &stop_signal;
}

void fs_release_stop_signals(void) {
  handle_with(SIG_DFL);
}
