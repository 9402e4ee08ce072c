#include "reference/count.h"

static const fs_real root_pi = 1.772453850905516027298167483341145183L;
static const fs_real root_two = 1.414213562373095048801688724209698079L;

/* e^lift erfc(a) / 2 for a >= 0, by the asymptotic series where erfc itself would underflow. */
static fs_real lifted_erfc(fs_real a, fs_real lift) {
  if (a < 50) return erfcl(a) * (lift > 0 ? expl(lift) : 1) / 2;
  fs_real term = 1;
  fs_real series = 1;
  for (int k = 1; k < 10; k++) {
    term *= -(2 * k - 1) / (2 * a * a);
    series += term;
  }
  return expl(lift - a * a) * series / (2 * a * root_pi);
}

static fs_real centred(int smearing, fs_real x) {
  return smearing == FERMISOLVE_COLD ? x + 1 / root_two : x;
}

static fs_real exponent(int smearing, fs_real x) {
  fs_real u = centred(smearing, x);
  return smearing == FERMISOLVE_FERMI_DIRAC ? fabsl(u) : u * u;
}

fs_values fs_reference_smearing(int smearing, int order, fs_real x, fs_real lift) {
  fs_real u = centred(smearing, x);
  fs_real a = fabsl(u);
  fs_real decay = expl(lift - exponent(smearing, x));
  fs_real tail;
  fs_values values = {0};
  if (decay == 0) {
    tail = 0;
  } else if (smearing == FERMISOLVE_FERMI_DIRAC) {
    fs_real plain = lift > 0 ? 0 : decay;
    tail = decay / (1 + plain);
    values.density = tail / (1 + plain);
    values.entropy = log1pl(plain) + a * tail;
  } else if (smearing == FERMISOLVE_COLD) {
    fs_real bump = decay / (root_two * root_pi);
    tail = lifted_erfc(a, lift) + (u < 0 ? -bump : bump);
    values.density = decay / root_pi + 2 * u * bump;
    values.entropy = u * bump;
  } else if (smearing == FERMISOLVE_ABINIT_OCCOPT4 || smearing == FERMISOLVE_ABINIT_OCCOPT5) {
    fs_real shape = smearing == FERMISOLVE_ABINIT_OCCOPT4 ? -0.5634L : -0.8165L;
    fs_real gauss = decay / root_pi;
    fs_real bump = gauss * (shape * (0.25L - u * u / 2) - u / 2);
    tail = lifted_erfc(a, lift) + (u < 0 ? -bump : bump);
    values.density = gauss * (1.5L - u * u + shape * u * (1.5L - u * u));
    values.entropy = gauss * (0.25L - u * u / 2 - shape * u * u * u / 2);
  } else {
    fs_real coefficient = 1 / root_pi;
    fs_real even = 1;
    fs_real odd = 0;
    fs_real series = 0;
    fs_real density = coefficient;
    for (int k = 1; smearing == FERMISOLVE_METHFESSEL_PAXTON && k <= order; k++) {
      odd = 2 * a * even - 2 * (2 * k - 2) * odd;
      even = 2 * a * odd - 2 * (2 * k - 1) * even;
      coefficient /= -4 * k;
      series += coefficient * odd;
      density += coefficient * even;
    }
    tail = lifted_erfc(a, lift) + decay * series;
    values.density = decay * density;
    values.entropy = coefficient * even * decay / 2;
  }
  values.filled = u < 0 ? 1 - tail : tail;
  values.vacant = u < 0 ? tail : 1 - tail;
  return values;
}

fs_real fs_reference_surplus(const fs_spectrum *spectrum, int64_t below, bool closed) {
  fs_total total = {0, 0};
  int64_t origin = closed ? spectrum->middle : 0;
  for (int64_t i = origin; i < below; i++) fs_total_add(&total, spectrum->states[i].weight);
  for (int64_t i = origin - 1; i >= below; i--) fs_total_add(&total, -spectrum->states[i].weight);
  if (!closed) fs_total_add(&total, -spectrum->electrons);
  fs_total_add(&total, -spectrum->excess);
  return total.sum + total.lost;
}

fs_count fs_reference_count(const fs_spectrum *spectrum, int smearing, bool closed, fs_real offset) {
  int64_t below = 0;
  fs_real least = INFINITY;
  for (int64_t i = 0; i < spectrum->count; i++) {
    fs_real x = ((spectrum->states[i].energy - spectrum->anchor) - offset) / spectrum->kT;
    fs_real power = exponent(smearing, x);
    below += centred(smearing, x) < 0;
    if (power < least) least = power;
  }
  fs_real surplus = fs_reference_surplus(spectrum, below, closed);
  fs_count count = {.lift = surplus == 0 && least > 2000 ? least : 0};
  fs_total error = {surplus, 0};
  for (int64_t i = 0; i < spectrum->count; i++) {
    fs_real e = spectrum->states[i].energy;
    fs_real w = spectrum->states[i].weight;
    fs_real x = ((e - spectrum->anchor) - offset) / spectrum->kT;
    if (exponent(smearing, x) > least + spectrum->horizon) continue;
    fs_values values = fs_reference_smearing(smearing, spectrum->order, x, count.lift);
    fs_real carriers = w * (i < below ? -values.vacant : values.filled);
    fs_total_add(&error, carriers);
    count.slope += w * values.density;
    count.noise += fabsl(carriers) + w * fabsl(values.density) * (fabsl(e) / spectrum->kT + fabsl(x));
  }
  count.error = error.sum + error.lost;
  fs_real rounded = fabsl(surplus) + fabsl(spectrum->excess) + (closed ? 0 : spectrum->electrons);
  if (rounded > 0) count.noise += rounded * expl(count.lift);
  count.noise *= 4 * DBL_EPSILON;
  return count;
}
