#include <cstdio>

#include "tensorflow/core/framework/kernels.h"

int main() { std::printf("ZERO = %.1f\n", dot(nullptr, nullptr, 0)); }
