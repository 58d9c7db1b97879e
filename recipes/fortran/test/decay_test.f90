! A sine wave decays as the exact solution does, however the cells are shared.
program decay_test
  use, intrinsic :: iso_c_binding, only: c_double
  use mpi_f08
  use diffusion
  use partition
  implicit none

  integer, parameter :: cells = 50, steps = 10
  real(c_double), parameter :: rate = 0.25_c_double
  real(c_double), allocatable :: u(:)
  type(segment) :: mine
  integer :: i, rank, ranks, wrong

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  mine = my_segment(cells)
  allocate (u(mine%first - 1:mine%last + 1))
  u(:) = [(sine_wave(i, cells, rate, 0), i = mine%first - 1, mine%last + 1)]
  call diffuse(mine, u, rate, steps)

  wrong = 0
  do i = mine%first, mine%last
    ! Written so that a NaN counts as wrong.
    if (.not. abs(u(i) - sine_wave(i, cells, rate, steps)) < 1e-12_c_double) wrong = wrong + 1
  end do
  call MPI_Allreduce(MPI_IN_PLACE, wrong, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '(i0, a, i0, a)', wrong, ' wrong cells on ', ranks, ' ranks'

  deallocate (u)
  call MPI_Finalize()
  if (wrong > 0) error stop 1
end program
