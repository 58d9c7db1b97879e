! `actor ACTION` on every rank, through the binding that BINDING chooses.
program actor
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#else
  include 'mpif.h'
#endif
  character(8) :: action
  integer :: error, level
  call get_command_argument(1, action)
  call MPI_Init_thread(MPI_THREAD_FUNNELED, level, error)
  if (action == 'leave') stop 'diverged'
  if (action == 'abort') call MPI_Abort(MPI_COMM_WORLD, 0, error)
  call MPI_Finalize(error)
end program
