! Two electrons in four levels; then the levels stay resident while the highest one falls.
program example
  use fermisolve
  implicit none
  real(c_double), target :: levels(4) = [0.0d0, 0.1d0, 1.1d0, 1.2d0], lowered = 1.1d0
  type(fermisolve_problem) :: problem
  type(fermisolve_result) :: before(1), after(1)
  type(c_ptr) :: context, resident

  call fermisolve_problem_init(problem)
  problem%levels = c_loc(levels)
  problem%length = size(levels)
  problem%electrons%value = 2
  problem%kT%value = 0.025d0

  call check(fermisolve_open(FERMISOLVE_BACKEND_AUTO, 0, 0, context))
  call check(fermisolve_solve(context, problem, before))
  call check(fermisolve_resident_create(context, problem, resident))
  call check(fermisolve_resident_update(resident, 3_c_int64_t, 1_c_int64_t, c_loc(lowered)))
  call check(fermisolve_resident_solve(resident, after))
  print '(a, ": mu =", f12.9, ", then", f12.9)', fermisolve_status_name(before(1)%status), before%mu, after%mu
  call fermisolve_resident_destroy(resident)
  call fermisolve_close(context)

contains

  subroutine check(code)
    integer(c_int), intent(in) :: code
    if (code /= FERMISOLVE_SUCCESS) error stop fermisolve_last_error()
  end subroutine
end program
