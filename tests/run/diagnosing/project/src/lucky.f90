! Both of MPI's modules, since each has bindings of its own.
subroutine exchange(rank, lucky)
  use mpi_f08
  integer, intent(in) :: rank
  logical, intent(in) :: lucky
  integer :: got
  if (rank == 1 .and. .not. lucky) call MPI_Recv(got, 1, MPI_INTEGER, 0, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Send(rank, 1, MPI_INTEGER, 1 - rank, 5, MPI_COMM_WORLD) ! the send
  if (rank == 0 .or. lucky) call MPI_Recv(got, 1, MPI_INTEGER, 1 - rank, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  if (got /= 1 - rank) error stop
end subroutine

program main
  use mpi
  integer :: rank, total, request, error
  integer, pointer :: nowhere => null()
  character(16) :: what
  call get_command_argument(1, what)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (what == "crash" .and. rank == 1) nowhere = 1 ! the crash
  call exchange(rank, what == "lucky")
  call MPI_Iallreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  if (total /= 1) error stop
  call MPI_Finalize(error)
end program
