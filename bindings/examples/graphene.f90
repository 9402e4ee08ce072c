! Graphene from its hoppings: the Fermi level and the Seebeck coefficient with 0.02 added electrons per cell at 600 K.
program graphene
  use fermisolve
  implicit none
  real(c_double), parameter :: side = 2.46d0, hopping = -2.7d0
  integer(c_int32_t), target :: vectors(3, 5) = reshape([0, 0, 0, -1, 0, 0, 0, -1, 0, 1, 0, 0, 0, 1, 0], [3, 5])
  complex(c_double_complex), target :: h(2, 2, 5) = 0
  character(kind=c_char, len=8), target :: names(2) = [character(8) :: "mu" // c_null_char, "seebeck" // c_null_char]
  real(c_double), target :: mu, seebeck(3, 3)
  type(fermisolve_bands), target :: model
  type(c_ptr), target :: models(1)
  type(fermisolve_interpolation), target :: interpolation
  type(fermisolve_transport), target :: transport
  type(fermisolve_problem) :: problem
  type(fermisolve_column) :: columns(2)
  type(c_ptr) :: context

  h(2, 1, 1:3) = hopping
  h(1, 2, [1, 4, 5]) = hopping
  model%lattice = [side, 0d0, 0d0, side / 2, side * sqrt(0.75d0), 0d0, 0d0, 0d0, 20d0]
  model%bands = 2
  model%vector_count = 5
  model%vectors = c_loc(vectors)
  model%hamiltonian = c_loc(h)
  models(1) = c_loc(model)
  interpolation%models = c_loc(models)
  interpolation%mesh = [900, 900, 1]

  call fermisolve_problem_init(problem)
  problem%interpolation = c_loc(interpolation)
  problem%transport = c_loc(transport)
  problem%electrons%value = 2
  problem%excess%value = 0.02d0
  problem%kT%value = 600 * 8.617333262d-5
  columns = [fermisolve_column(c_loc(names(1)), c_loc(mu)), fermisolve_column(c_loc(names(2)), c_loc(seebeck))]
  call check(fermisolve_open(FERMISOLVE_BACKEND_AUTO, 0, 0, context))
  call check(fermisolve_solve_columns(context, problem, columns, 2))
  print '(a, f7.4, a, f6.1, a)', "mu =", mu, " eV, S =", 1d6 * seebeck(1, 1), " uV/K"
  call fermisolve_close(context)

contains

  subroutine check(code)
    integer(c_int), intent(in) :: code
    if (code /= FERMISOLVE_SUCCESS) error stop fermisolve_last_error()
  end subroutine
end program
