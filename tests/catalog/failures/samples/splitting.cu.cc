#include "tensorflow/core/util/gpu_kernel_helper.h"
template <typename T> __global__ void split(T* out) {
  GPU_DYNAMIC_SHARED_MEM_DECL(sizeof(T), unsigned char, shared);
  *out = *reinterpret_cast<T*>(shared);
}
template __global__ void split(short*);
template __global__ void split(double*);
