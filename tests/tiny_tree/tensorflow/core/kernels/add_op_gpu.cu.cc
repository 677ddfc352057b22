// Habit (tensorflow/core/kernels/*.cu.cc in 2.14.1): kernels include the standard library.
#include <memory>
#include <string>

__global__ void add_kernel(int* sum, int a, int b) { *sum = a + b; }

void launch_add(int* sum, int a, int b) { add_kernel<<<1, 1>>>(sum, a, b); }
