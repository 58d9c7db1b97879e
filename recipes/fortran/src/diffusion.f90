! Explicit time steps of the heat equation.
module diffusion
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  use partition
  implicit none
  private
  public :: diffuse, sine_wave

  interface
    real(c_double) function sine_wave(cell, cells, rate, steps) bind(c)
      import :: c_double, c_int
      integer(c_int), value :: cell, cells, steps
      real(c_double), value :: rate
    end function
  end interface

contains

  subroutine diffuse(mine, u, rate, steps)
    type(segment), intent(in) :: mine
    real(c_double), intent(inout) :: u(mine%first - 1:mine%last + 1)
    real(c_double), intent(in) :: rate
    integer, intent(in) :: steps
    integer :: step

    associate (a => mine%first, b => mine%last)
      do step = 1, steps
        call fill_ghosts(mine, u)
        u(a:b) = u(a:b) + rate * (u(a - 1:b - 1) - 2 * u(a:b) + u(a + 1:b + 1))
      end do
    end associate
  end subroutine

end module
