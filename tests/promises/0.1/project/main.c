#include <stdio.h>

#include "sum.h"

#if !(PUBLIC_DEFINE && DEVICE_DEFINE) || SOURCE_DEFINE || WRONG
#error a setting went astray
#endif

int main(void) { return printf("sum %d\n", sum()) < 0; }
