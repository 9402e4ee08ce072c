! Fits one band of a cubic crystal from a 6 x 6 x 6 mesh, and finds its Fermi level on a dense one.
! Link with -lfermisolve_fortran -lfermisolve_io -lfermisolve.
program fitted_band
  use fermisolve
  implicit none
  integer, parameter :: side = 6
  real(c_double), parameter :: pi = acos(-1d0)
  real(c_double), target :: kpoints(3, side**3), levels(side**3), position(3) = 0, kind(1) = 1
  type(fermisolve_dft_run) :: run
  type(fermisolve_interpolation), target :: interpolation
  type(fermisolve_problem) :: problem
  type(fermisolve_result) :: results(1)
  type(c_ptr), target :: model
  type(c_ptr) :: context
  real(c_double) :: level(1), slope(3, 1)
  integer :: k

  do k = 1, side**3
    kpoints(:, k) = mod((k - 1) / [side**2, side, 1], side) / real(side, c_double)
    levels(k) = -sum(cos(2 * pi * kpoints(:, k)))
  end do
  run%lattice = [3, 0, 0, 0, 3, 0, 0, 0, 3]
  run%atoms = 1
  run%positions = c_loc(position)
  run%kinds = c_loc(kind)
  run%kpoint_count = side**3
  run%bands = 1
  run%kpoints = c_loc(kpoints)
  run%levels = c_loc(levels)
  call check(fermisolve_fit(run, 5d0, model))
  call check(fermisolve_bands_at(model, 1_c_int64_t, [0.25d0, 0d0, 0d0], level, slope))

  interpolation%models = c_loc(model)
  call fermisolve_problem_init(problem)
  problem%interpolation = c_loc(interpolation)
  problem%electrons%value = 0.5d0
  problem%kT%value = 0.05d0
  call check(fermisolve_open(FERMISOLVE_BACKEND_AUTO, 0, 0, context))
  call check(fermisolve_solve(context, problem, results))
  print '(3f10.5)', level(1), slope(1, 1), results(1)%mu
  call fermisolve_close(context)
  call fermisolve_fit_free(model)

contains

  subroutine check(code)
    integer(c_int), intent(in) :: code
    if (code /= FERMISOLVE_SUCCESS) error stop fermisolve_last_error()
  end subroutine
end program
