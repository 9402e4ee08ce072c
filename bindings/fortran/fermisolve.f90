! libfermisolve for Fortran. The types, constants and functions are those of fermisolve.h, which documents them.
! Indices and offsets count from 0, as in C. levels(:, s) is system s.
module fermisolve
  use, intrinsic :: iso_c_binding
  implicit none
  private :: to_string

  enum, bind(c)
    enumerator :: FERMISOLVE_SUCCESS = 0, FERMISOLVE_ERROR_ARGUMENT, FERMISOLVE_ERROR_MEMORY
    enumerator :: FERMISOLVE_ERROR_UNAVAILABLE, FERMISOLVE_ERROR_DEVICE, FERMISOLVE_ERROR_IO
    enumerator :: FERMISOLVE_STATUS_OK = 0, FERMISOLVE_STATUS_EMPTY, FERMISOLVE_STATUS_FULL, FERMISOLVE_STATUS_INEXACT
    enumerator :: FERMISOLVE_STATUS_BAD_ELECTRONS = 16, FERMISOLVE_STATUS_BAD_LEVEL, FERMISOLVE_STATUS_BAD_WEIGHT
    enumerator :: FERMISOLVE_STATUS_BAD_TEMPERATURE, FERMISOLVE_STATUS_NOT_CONVERGED, FERMISOLVE_STATUS_NO_GAP = 22
    enumerator :: FERMISOLVE_FERMI_DIRAC = 0, FERMISOLVE_GAUSSIAN, FERMISOLVE_METHFESSEL_PAXTON, FERMISOLVE_COLD
    enumerator :: FERMISOLVE_ABINIT_OCCOPT4 = 4, FERMISOLVE_ABINIT_OCCOPT5
    enumerator :: FERMISOLVE_TETRAHEDRA = 6, FERMISOLVE_TETRAHEDRA_LINEAR, FERMISOLVE_TETRAHEDRA_OPTIMIZED
    enumerator :: FERMISOLVE_BACKEND_AUTO = 0, FERMISOLVE_BACKEND_GPU, FERMISOLVE_BACKEND_CPU
    enumerator :: FERMISOLVE_BACKEND_REFERENCE
    enumerator :: FERMISOLVE_FLOAT64 = 0, FERMISOLVE_FLOAT32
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

  ! The name ends in c_null_char.
  type, bind(c) :: fermisolve_column
    type(c_ptr) :: name, data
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
    type(c_ptr) :: mesh = c_null_ptr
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
