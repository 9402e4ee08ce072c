! The Fermi level of a plane-wave code's own arrays, in one line.
program bands
  use fermisolve
  implicit none
  real(c_double) :: et(2, 2) = reshape([0.0d0, 1.1d0, 0.1d0, 1.2d0], [2, 2]), wk(2) = 1, ef, f(2, 2)

  ef = fermisolve_fermi_level(et, wk, electrons=2d0, kT=0.025d0, smearing=FERMISOLVE_GAUSSIAN, occupations=f)
  print '("ef =", f12.9, ", electrons =", f12.9)', ef, sum(matmul(f, wk))
end program
