"""Programs that exit with 0 only if a kernel would go to a GPU.

Each holds a kernel, since a runtime may count only the GPUs that it has code for. It runs that only
when given an argument: starting a GPU is slow, and a runtime that has one can be told to use it.
"""

_C = {
    "openmp": """#include <omp.h>

int main(int count, char **words) {
  int on_host = omp_get_default_device() < 0 || omp_get_default_device() >= omp_get_num_devices();
  (void)words;
  if (count > 1) {
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
  }
  return on_host;
}
""",
    "openacc": """#include <openacc.h>

int main(int count, char **words) {
  acc_device_t type = acc_get_device_type();
  int on_host = type == acc_device_host || type == acc_device_none;
  (void)words;
  if (count > 1) {
#pragma acc parallel copyout(on_host)
    on_host = acc_on_device(acc_device_host);
  }
  return on_host;
}
""",
}
_FORTRAN = {
    "openmp": """program check
  use omp_lib
  implicit none
  logical :: on_host
  on_host = omp_get_default_device() < 0
  if (omp_get_default_device() >= omp_get_num_devices()) on_host = .true.
  if (command_argument_count() > 0) then
    !$omp target map(from: on_host)
    on_host = omp_is_initial_device()
    !$omp end target
  end if
  if (on_host) stop 1
end program
""",
    "openacc": """program check
  use openacc
  implicit none
  logical :: on_host
  on_host = any(acc_get_device_type() == [acc_device_host, acc_device_none])
  if (command_argument_count() > 0) then
    !$acc parallel copyout(on_host)
    on_host = acc_on_device(acc_device_host)
    !$acc end parallel
  end if
  if (on_host) stop 1
end program
""",
}


def text(kind: str, language: str) -> str:
    return (_FORTRAN if language == "fortran" else _C)[kind]
