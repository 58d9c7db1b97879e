module solver
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  implicit none
  private
  public :: poisson

  interface
    integer(c_int) function solver_poisson_f(comm, count, f, u, tolerance) bind(c)
      import :: c_double, c_int
      integer(c_int), value :: comm, count
      real(c_double), intent(in) :: f(*)
      real(c_double), intent(out) :: u(*)
      real(c_double), value :: tolerance
    end function
  end interface

contains

  ! As solver_poisson in solver.h.
  subroutine poisson(comm, f, u, tolerance, iterations)
    integer, intent(in) :: comm
    real(c_double), intent(in) :: f(:), tolerance
    real(c_double), intent(out) :: u(size(f))
    integer, intent(out) :: iterations
    iterations = solver_poisson_f(comm, size(f), f, u, tolerance)
  end subroutine
end module
