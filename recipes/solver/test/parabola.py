"""With f = 2 on the points 1 to n, the solution is i (n + 1 - i)."""

import sys
from array import array

import pysolver

COUNT = 8

f, u = array("d", [2] * COUNT), array("d", [0] * COUNT)
if pysolver.poisson(f, u, 1e-12) < 0:
    sys.exit("it did not converge")
for point, value in enumerate(u, pysolver.rank * COUNT + 1):
    if not abs(value - point * (pysolver.size * COUNT + 1 - point)) < 1e-8:
        sys.exit(f"wrong at point {point}: {value}")
print(f"right on {pysolver.size} ranks")
