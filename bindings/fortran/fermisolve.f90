! libfermisolve for Fortran. The types, constants and functions are those of fermisolve.h, which documents them.
! Indices and offsets count from 0, as in C. levels(:, s) is system s.
module fermisolve
  use, intrinsic :: iso_c_binding
  implicit none
  private :: to_string

  enum, bind(c)
    enumerator :: FERMISOLVE_SUCCESS = 0, FERMISOLVE_ERROR_ARGUMENT, FERMISOLVE_ERROR_MEMORY
    enumerator :: FERMISOLVE_ERROR_UNAVAILABLE, FERMISOLVE_ERROR_DEVICE, FERMISOLVE_ERROR_IO
    enumerator :: FERMISOLVE_STOPPED, FERMISOLVE_ERROR_VALIDATION
    enumerator :: FERMISOLVE_STATUS_OK = 0, FERMISOLVE_STATUS_EMPTY, FERMISOLVE_STATUS_FULL, FERMISOLVE_STATUS_INEXACT
    enumerator :: FERMISOLVE_STATUS_CROWDED
    enumerator :: FERMISOLVE_STATUS_BAD_ELECTRONS = 16, FERMISOLVE_STATUS_BAD_LEVEL, FERMISOLVE_STATUS_BAD_WEIGHT
    enumerator :: FERMISOLVE_STATUS_BAD_TEMPERATURE, FERMISOLVE_STATUS_NOT_CONVERGED
    enumerator :: FERMISOLVE_STATUS_BAD_CONCENTRATION, FERMISOLVE_STATUS_NO_GAP
    enumerator :: FERMISOLVE_CONDITION_ROOT = 0, FERMISOLVE_CONDITION_MINIMUM, FERMISOLVE_CONDITION_GAUSSIAN
    enumerator :: FERMISOLVE_FERMI_DIRAC = 0, FERMISOLVE_GAUSSIAN, FERMISOLVE_METHFESSEL_PAXTON, FERMISOLVE_COLD
    enumerator :: FERMISOLVE_ABINIT_OCCOPT4 = 4, FERMISOLVE_ABINIT_OCCOPT5
    enumerator :: FERMISOLVE_TETRAHEDRA = 6, FERMISOLVE_TETRAHEDRA_LINEAR, FERMISOLVE_TETRAHEDRA_OPTIMIZED
    enumerator :: FERMISOLVE_BACKEND_AUTO = 0, FERMISOLVE_BACKEND_GPU, FERMISOLVE_BACKEND_CPU
    enumerator :: FERMISOLVE_BACKEND_REFERENCE
    enumerator :: FERMISOLVE_FLOAT64 = 0, FERMISOLVE_FLOAT32
    enumerator :: FERMISOLVE_UNCORRECTED = 0, FERMISOLVE_CORRECT_TO_GAP, FERMISOLVE_CORRECT_BY_SCISSOR
    enumerator :: FERMISOLVE_PER_CELL = 0, FERMISOLVE_PER_VOLUME, FERMISOLVE_PER_AREA
    enumerator :: FERMISOLVE_POINTWISE_OCCUPATION = 0, FERMISOLVE_POINTWISE_VACANCY, FERMISOLVE_POINTWISE_ENERGY
    enumerator :: FERMISOLVE_POINTWISE_RESPONSE, FERMISOLVE_POINTWISE_FIRST_MOMENT, FERMISOLVE_POINTWISE_SECOND_MOMENT
  end enum

  type, bind(c) :: fermisolve_values
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: stride = 1
    real(c_double) :: value = 0
  end type

  type, bind(c) :: fermisolve_axis
    type(c_ptr) :: values = c_null_ptr
    integer(c_int64_t) :: count = 0, repeat = 1
  end type

  ! A system is levels(bands, kpoints, spins). The map is kmap(n3, n2, n1), and reciprocal(:, i) is a basis vector.
  type, bind(c) :: fermisolve_mesh
    integer(c_int64_t) :: spins = 1, kpoints = 0
    real(c_double) :: degeneracy = 0, share_within = 0
    integer(c_int64_t) :: divisions(3) = 0
    type(c_ptr) :: kmap = c_null_ptr
    real(c_double) :: reciprocal(3, 3) = 0
    integer(c_int64_t) :: diagonal = 0, tetrahedra = 0
    type(c_ptr) :: corners = c_null_ptr, multiplicity = c_null_ptr
  end type

  ! The atoms are atoms(elements, rows).
  type, bind(c) :: fermisolve_defects
    integer(c_int64_t) :: rows = 0, defects = 0, elements = 0
    type(c_ptr) :: defect = c_null_ptr, site = c_null_ptr, charge = c_null_ptr, energy = c_null_ptr
    type(c_ptr) :: sites = c_null_ptr, degeneracy = c_null_ptr, atoms = c_null_ptr, potentials = c_null_ptr
    type(fermisolve_values) :: volume = fermisolve_values(), vbm = fermisolve_values()
    integer(c_int64_t) :: vbm_given = 0, dilute = 0, excess_is_density = 0
    type(c_ptr) :: fixed_totals = c_null_ptr, fixed_states = c_null_ptr
    type(fermisolve_axis) :: anneal_kT_axis = fermisolve_axis(), anneal_gap_change_axis = fermisolve_axis()
    integer(c_int64_t) :: freeze_states = 0
    type(c_ptr) :: mobile = c_null_ptr
  end type

  ! The lines' potentials are starts(elements, lines) and ends(elements, lines).
  type, bind(c) :: fermisolve_growth
    type(c_ptr) :: totals = c_null_ptr
    integer(c_int64_t) :: lines = 0
    type(c_ptr) :: first_points = c_null_ptr, starts = c_null_ptr, ends = c_null_ptr
  end type

  ! The name ends in c_null_char.
  type, bind(c) :: fermisolve_gradient
    type(c_ptr) :: on_mu = c_null_ptr, on_energy = c_null_ptr, on_entropy = c_null_ptr, on_free_energy = c_null_ptr
    type(c_ptr) :: on_occupations = c_null_ptr, entropy = c_null_ptr
    type(c_ptr) :: on_levels = c_null_ptr, on_count = c_null_ptr, on_kT = c_null_ptr
  end type

  type, bind(c) :: fermisolve_column
    type(c_ptr) :: name, data
  end type

  type, bind(c) :: fermisolve_method
    integer(c_int32_t) :: smearing = 0, order = 1
    type(c_ptr) :: mesh = c_null_ptr
  end type

  type, bind(c) :: fermisolve_origin
    type(fermisolve_values) :: kpoint_weight = fermisolve_values(), excess = fermisolve_values()
    type(fermisolve_values) :: edge_tail = fermisolve_values(), metal = fermisolve_values()
  end type

  ! The lengths are in C's order, so the last one's axis runs fastest.
  type, bind(c) :: fermisolve_shape
    integer(c_int64_t) :: rank = 0, lengths(2) = 0
  end type

  type, bind(c) :: fermisolve_channel
    type(c_ptr) :: name = c_null_ptr
    type(fermisolve_shape) :: shape = fermisolve_shape()
    type(c_ptr) :: values = c_null_ptr
  end type

  type, bind(c) :: fermisolve_observable
    type(c_ptr) :: name = c_null_ptr, channel = c_null_ptr
    integer(c_int64_t) :: function = 0
  end type

  ! A Hamiltonian is a complex h(bands, bands, vectors, spins), in which h(j, i, v, s) is the element (i, j).
  type, bind(c) :: fermisolve_bands
    real(c_double) :: lattice(9) = 0
    integer(c_int64_t) :: spins = 1, bands = 0
    real(c_double) :: degeneracy = 2
    integer(c_int64_t) :: vector_count = 0, star_count = 0
    type(c_ptr) :: vectors = c_null_ptr, stars = c_null_ptr, coefficients = c_null_ptr, doubts = c_null_ptr
    integer(c_int64_t) :: rotation_count = 0
    type(c_ptr) :: rotations = c_null_ptr
    integer(c_int64_t) :: run_mesh(3) = 0
    type(c_ptr) :: hamiltonian = c_null_ptr
  end type

  ! A tensor's column is sigma(j, i, items) for the element (i, j).
  type, bind(c) :: fermisolve_transport
    type(c_ptr) :: velocities = c_null_ptr
    real(c_double) :: length_in_angstroms = 0, relaxation_time = 0, lattice_conductivity = 0
  end type

  type, bind(c) :: fermisolve_interpolation
    integer(c_int64_t) :: mesh(3) = 0
    real(c_double) :: tolerance = 0
    type(c_ptr) :: models = c_null_ptr
    type(c_funptr) :: make = c_null_funptr, release = c_null_funptr
    type(c_ptr) :: state = c_null_ptr
  end type

  ! From fermisolve_io.h. A program that fits a run links libfermisolve_io too.
  type, bind(c) :: fermisolve_dft_run
    real(c_double) :: lattice(9) = 0
    integer(c_int64_t) :: atoms = 0
    type(c_ptr) :: positions = c_null_ptr, kinds = c_null_ptr, moments = c_null_ptr
    integer(c_int64_t) :: spins = 1, spinors = 1
    real(c_double) :: degeneracy = 0
    integer(c_int64_t) :: magnetic = 0, kpoint_count = 0, bands = 0
    type(c_ptr) :: kpoints = c_null_ptr, weights = c_null_ptr, levels = c_null_ptr
    integer(c_int64_t) :: mesh(3) = 0, rotation_count = 0
    type(c_ptr) :: rotations = c_null_ptr
    integer(c_int64_t) :: extra_count = 0
    type(c_ptr) :: extra_kpoints = c_null_ptr, extra_levels = c_null_ptr
  end type

  type, bind(c) :: fermisolve_problem
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: systems, length
    type(c_ptr) :: offsets, levels, weights
    real(c_double) :: weight
    type(fermisolve_values) :: electrons, excess, kT, guess
    real(c_double) :: closed_shell_tolerance
    integer(c_int32_t) :: level_type, shared_weights, smearing, order, properties, reserved
    integer(c_int64_t) :: points = 1
    type(fermisolve_axis) :: kT_axis = fermisolve_axis(), excess_axis = fermisolve_axis(), mu_axis = fermisolve_axis()
    type(fermisolve_values) :: excess_scale = fermisolve_values(value=1), mu = fermisolve_values()
    integer(c_int64_t) :: mu_given = 0
    type(c_ptr) :: mesh = c_null_ptr, defects = c_null_ptr
    integer(c_int64_t) :: corrected = 0
    type(fermisolve_values) :: correction = fermisolve_values()
    type(fermisolve_values) :: volume = fermisolve_values(), area = fermisolve_values()
    integer(c_int64_t) :: excess_per = 0
    type(c_ptr) :: method_of = c_null_ptr, methods = c_null_ptr
    integer(c_int64_t) :: method_count = 0
    type(c_ptr) :: channels = c_null_ptr
    integer(c_int64_t) :: channel_count = 0
    type(c_ptr) :: observables = c_null_ptr
    integer(c_int64_t) :: observable_count = 0
    real(c_double) :: unit_in_ev = 1
    integer(c_int64_t) :: kT_is_temperature = 0
    type(fermisolve_origin) :: origin = fermisolve_origin()
    type(c_funptr) :: poll = c_null_funptr
    type(c_ptr) :: poll_state = c_null_ptr
    type(c_ptr) :: interpolation = c_null_ptr, transport = c_null_ptr, growth = c_null_ptr
  end type

  type, bind(c) :: fermisolve_result
    real(c_double) :: mu, energy, entropy, free_energy, residual
    integer(c_int64_t) :: status
    real(c_double) :: dn_dmu, heat_capacity, vbm, cbm, n, p, reserved(4)
  end type

  interface
    integer(c_int) function fermisolve_open(backend, device, threads, context) bind(c)
      import
      integer(c_int), value :: backend, device, threads
      type(c_ptr), intent(out) :: context
    end function

    integer(c_int) function fermisolve_backend_of(context) bind(c)
      import
      type(c_ptr), value :: context
    end function

    subroutine fermisolve_close(context) bind(c)
      import
      type(c_ptr), value :: context
    end subroutine

    integer(c_int) function fermisolve_solve(context, problem, results, occupations) bind(c)
      import
      type(c_ptr), value :: context
      type(fermisolve_problem), intent(in) :: problem
      type(fermisolve_result), intent(out) :: results(*)
      real(c_double), intent(out), optional :: occupations(*)
    end function

    integer(c_int) function fermisolve_solve_device(context, problem, results, occupations, stream) bind(c)
      import
      type(c_ptr), value :: context, results, occupations, stream
      type(fermisolve_problem), intent(in) :: problem
    end function

    integer(c_int) function fermisolve_solve_columns(context, problem, columns, count, occupations) bind(c)
      import
      type(c_ptr), value :: context
      type(fermisolve_problem), intent(in) :: problem
      type(fermisolve_column), intent(in) :: columns(*)
      integer(c_int), value :: count
      real(c_double), intent(out), optional :: occupations(*)
    end function

    integer(c_int) function fermisolve_solve_columns_device(context, problem, columns, count, occupations, stream) &
        bind(c)
      import
      type(c_ptr), value :: context, occupations, stream
      type(fermisolve_problem), intent(in) :: problem
      type(fermisolve_column), intent(in) :: columns(*)
      integer(c_int), value :: count
    end function

    ! A model is a c_ptr to a fermisolve_bands.
    integer(c_int) function fermisolve_fit(run, multiplier, model) bind(c)
      import
      type(fermisolve_dft_run), intent(in) :: run
      real(c_double), value :: multiplier
      type(c_ptr), intent(out) :: model
    end function

    subroutine fermisolve_fit_free(model) bind(c)
      import
      type(c_ptr), value :: model
    end subroutine

    integer(c_int) function fermisolve_pull_back(context, problem, gradient) bind(c)
      import
      type(c_ptr), value :: context
      type(fermisolve_problem), intent(in) :: problem
      type(fermisolve_gradient), intent(in) :: gradient
    end function

    integer(c_int) function fermisolve_check_bands(model) bind(c)
      import
      type(c_ptr), value :: model
    end function

    integer(c_int) function fermisolve_bands_at(model, count, kpoints, levels, slopes) bind(c)
      import
      type(c_ptr), value :: model
      integer(c_int64_t), value :: count
      real(c_double), intent(in) :: kpoints(3, *)
      real(c_double), intent(out) :: levels(*)
      real(c_double), intent(out), optional :: slopes(3, *)
    end function

    integer(c_int) function fermisolve_resident_create(context, problem, resident) bind(c)
      import
      type(c_ptr), value :: context
      type(fermisolve_problem), intent(in) :: problem
      type(c_ptr), intent(out) :: resident
    end function

    integer(c_int) function fermisolve_resident_update(resident, first, count, levels) bind(c)
      import
      type(c_ptr), value :: resident, levels
      integer(c_int64_t), value :: first, count
    end function

    integer(c_int) function fermisolve_resident_update_device(resident, first, count, levels, stream) bind(c)
      import
      type(c_ptr), value :: resident, levels, stream
      integer(c_int64_t), value :: first, count
    end function

    integer(c_int) function fermisolve_resident_set(resident, electrons, excess, kT) bind(c)
      import
      type(c_ptr), value :: resident
      type(fermisolve_values), intent(in), optional :: electrons, excess, kT
    end function

    integer(c_int) function fermisolve_resident_solve(resident, results) bind(c)
      import
      type(c_ptr), value :: resident
      type(fermisolve_result), intent(out) :: results(*)
    end function

    integer(c_int) function fermisolve_resident_occupy(resident, results, occupations) bind(c)
      import
      type(c_ptr), value :: resident
      type(fermisolve_result), intent(out) :: results(*)
      real(c_double), intent(out) :: occupations(*)
    end function

    integer(c_int) function fermisolve_resident_occupy_device(resident, results, occupations, stream) bind(c)
      import
      type(c_ptr), value :: resident, occupations, stream
      type(fermisolve_result), intent(out) :: results(*)
    end function

    subroutine fermisolve_resident_destroy(resident) bind(c)
      import
      type(c_ptr), value :: resident
    end subroutine

    subroutine c_problem_init(problem, size) bind(c, name="fermisolve_problem_init")
      import
      type(fermisolve_problem), intent(out) :: problem
      integer(c_size_t), value :: size
    end subroutine

    type(c_ptr) function c_version() bind(c, name="fermisolve_version")
      import
    end function

    type(c_ptr) function c_last_error() bind(c, name="fermisolve_last_error")
      import
    end function

    type(c_ptr) function c_warning_text(warning) bind(c, name="fermisolve_warning_text")
      import
      integer(c_int), value :: warning
    end function

    type(c_ptr) function c_status_name(status) bind(c, name="fermisolve_status_name")
      import
      integer(c_int), value :: status
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! The Fermi level of et(band, k) with the weights wk(k), which include any factor of 2 for spin. It runs on the
  ! calling thread. If the numbers are refused, so that there is none, it is NaN and result%status says why.
  ! Arrays that do not fit together, or an unknown smearing, stop the program.
  function fermisolve_fermi_level(et, wk, electrons, kT, smearing, order, occupations, result) result(mu)
    real(c_double), intent(in) :: et(:, :), wk(:), electrons, kT
    integer, intent(in), optional :: smearing, order
    real(c_double), intent(out), optional :: occupations(:, :)
    type(fermisolve_result), intent(out), optional :: result
    real(c_double) :: mu
    real(c_double), allocatable, target :: levels(:, :), weights(:, :), filled(:, :)
    type(fermisolve_problem) :: problem
    type(fermisolve_result) :: found(1)
    type(c_ptr) :: context
    integer(c_int) :: code
    character(:), allocatable :: reason

    if (present(occupations)) then
      if (any(shape(occupations) /= shape(et))) error stop "fermisolve: occupations and et differ in shape"
      allocate (filled(size(et, 1), size(et, 2)))
    end if
    if (size(wk) /= size(et, 2)) error stop "fermisolve: wk needs one weight for each column of et"
    allocate (levels, source=et)
    allocate (weights, source=spread(wk, 1, size(et, 1)))
    call fermisolve_problem_init(problem)
    problem%length = size(et, kind=c_int64_t)
    if (size(et) > 0) problem%levels = c_loc(levels)
    if (size(et) > 0) problem%weights = c_loc(weights)
    problem%electrons%value = electrons
    problem%kT%value = kT
    if (present(smearing)) problem%smearing = smearing
    if (present(order)) problem%order = order
    code = fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 1, context)
    if (code == FERMISOLVE_SUCCESS) code = fermisolve_solve(context, problem, found, filled)
    if (code /= FERMISOLVE_SUCCESS) then
      call to_string(c_last_error(), reason)
      error stop "fermisolve: " // reason
    end if
    call fermisolve_close(context)
    mu = found(1)%mu
    if (present(occupations)) occupations = filled
    if (present(result)) result = found(1)
  end function

  subroutine fermisolve_problem_init(problem)
    type(fermisolve_problem), intent(out) :: problem
    call c_problem_init(problem, c_sizeof(problem))
  end subroutine

  function fermisolve_version() result(text)
    character(:), allocatable :: text
    call to_string(c_version(), text)
  end function

  function fermisolve_last_error() result(text)
    character(:), allocatable :: text
    call to_string(c_last_error(), text)
  end function

  function fermisolve_status_name(status) result(text)
    integer(c_int64_t), intent(in) :: status
    character(:), allocatable :: text
    call to_string(c_status_name(int(status, c_int)), text)
  end function

  ! For bit number `warning` of the column "warnings". It is empty past the last one.
  function fermisolve_warning_text(warning) result(text)
    integer, intent(in) :: warning
    character(:), allocatable :: text
    call to_string(c_warning_text(int(warning, c_int)), text)
  end function

  subroutine to_string(pointer, text)
    type(c_ptr), intent(in) :: pointer
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    text = ""
    if (.not. c_associated(pointer)) return
    call c_f_pointer(pointer, letters, [strlen(pointer)])
    text = transfer(letters, repeat(" ", size(letters)))
  end subroutine
end module
