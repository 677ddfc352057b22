#include "tensorflow/lite/kernels/internal/reference/portable_tensor_utils_impl.h"
int main() {
  float values[64], scale;
  int8_t bytes[64];
  int32_t offset;
  for (int i = 0; i < 64; ++i) values[i] = i;
  tflite::tensor_utils::PortableAsymmetricQuantizeFloats(values, 64, bytes, &scale, &offset);
  return bytes[63] != 127;
}
