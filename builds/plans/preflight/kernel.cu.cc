// Compiles only if the CUDA compiler knows every chosen capability and accepts the host compiler.
#ifndef __CUDACC__
#error "CUDA was chosen, but this file did not reach the CUDA compiler"
#endif

// CUDA's macros are in force here, and have clashed with these.
#include <memory>
#include <string>

#include "tfwizard_preflight/toolkit.cu.h"

__global__ void add(int* sum, int a, int b) { *sum = a + b; }

extern "C" int add_on_gpu(int a, int b) {
  int* on_gpu = nullptr;
  int sum = -1;
  cudaMalloc(&on_gpu, sizeof sum);
  add<<<1, 1>>>(on_gpu, a, b);
  if (cudaGetLastError() == cudaSuccess) {
    cudaMemcpy(&sum, on_gpu, sizeof sum, cudaMemcpyDeviceToHost);
  }
  cudaFree(on_gpu);
  return sum;
}
