// The steps of the solver that run on the device. Arrays are in the device's memory.
#pragma once

#include <cstddef>

namespace device {

double* allocate_zeros(std::size_t count);
void release(double* array);
void upload(double* to, const double* from, std::size_t count);
void download(double* to, const double* from, std::size_t count);

double dot(std::size_t count, const double* x, const double* y);

// y = a x + b y
void combine(std::size_t count, double a, const double* x, double b, double* y);

// The five-point stencil. `x` has one more row before its first, and one after its last.
void laplacian(long rows, long columns, const double* x, double* y);

}  // namespace device
