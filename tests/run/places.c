#include <omp.h>
#include <stdio.h>

int main(void) { printf("%d\n", omp_get_num_places()); }
