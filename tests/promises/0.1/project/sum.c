#include <math.h>

#include "settings.h"
#include "sum.h"
#include "two.h"

#define HAS(mark) (mark##_DEFINE && mark##_FLAG && mark##_C_FLAG)
#if !(HAS(OWN) && HAS(PUBLIC) && HAS(SOURCE) && HAS(PROFILE) && FROM_DEFAULTS) || WRONG
#error a setting went astray
#endif
#if __STDC_VERSION__ != 201112L || defined __STRICT_ANSI__
#error the standard is not gnu11
#endif

static volatile double square = TWO * TWO;

int sum(void) { return BASE + (int)sqrt(square); }
