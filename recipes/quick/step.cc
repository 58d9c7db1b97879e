// A Runge-Kutta step of y' = -y converges at fourth order.
#include <cmath>
#include <cstdio>

static double step(double y, double h) {
  const double k1 = -y, k2 = -(y + h / 2 * k1), k3 = -(y + h / 2 * k2), k4 = -(y + h * k3);
  return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}

static double error_after(int steps) {
  double y = 1;
  for (int i = 0; i < steps; ++i) y = step(y, 1.0 / steps);
  return std::fabs(y - std::exp(-1.0));
}

int main() {
  const double order = std::log2(error_after(16) / error_after(32));
  std::printf("order = %.2f\n", order);
  return std::fabs(order - 4) < 0.1 ? 0 : 1;
}
