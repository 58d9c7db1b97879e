! A periodic line of cells, shared among the ranks.
module partition
  use, intrinsic :: iso_c_binding, only: c_double
  use mpi_f08
  implicit none
  private
  public :: segment, my_segment, fill_ghosts

  type :: segment
    integer :: first, last  ! This rank's cells, numbered from 1 along the whole line.
    integer :: left, right  ! The ranks on either side.
  end type

contains

  type(segment) function my_segment(cells)
    integer, intent(in) :: cells
    integer :: rank, ranks

    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    my_segment = segment(rank * cells / ranks + 1, (rank + 1) * cells / ranks, &
                         modulo(rank - 1, ranks), modulo(rank + 1, ranks))
  end function

  subroutine fill_ghosts(mine, u)
    type(segment), intent(in) :: mine
    real(c_double), intent(inout) :: u(mine%first - 1:mine%last + 1)

    call shift(u(mine%last), mine%right, u(mine%first - 1), mine%left)
    call shift(u(mine%first), mine%left, u(mine%last + 1), mine%right)
  end subroutine

  subroutine shift(outgoing, to, incoming, from)
    real(c_double), intent(in) :: outgoing
    real(c_double), intent(out) :: incoming
    integer, intent(in) :: to, from

    call MPI_Sendrecv(outgoing, 1, MPI_DOUBLE_PRECISION, to, 0, incoming, 1, &
                      MPI_DOUBLE_PRECISION, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

end module
