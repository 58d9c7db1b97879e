! With f = 2 on the points 1 to n, the solution is i (n + 1 - i).
program parabola
  use mpi
  use solver, only: poisson
  implicit none
  integer, parameter :: count = 8
  integer :: rank, ranks, status, iterations, i, points(count)
  double precision :: f(count) = 2, u(count)

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
  call poisson(MPI_COMM_WORLD, f, u, 1d-12, iterations)
  call MPI_Finalize(status)
  points = [(rank * count + i, i = 1, count)]
  if (iterations < 0) error stop "it did not converge"
  if (.not. all(abs(u - points * (ranks * count + 1 - points)) < 1d-8)) error stop "wrong solution"
end program
