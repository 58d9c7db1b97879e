/* Writes past its block on rank 1 only. */
#include <stdlib.h>

int main(void) {
  volatile char *block = malloc(8);
  block[7 + atoi(getenv("PMI_RANK"))] = 1;
  free((void *)block);
  return 0;
}
