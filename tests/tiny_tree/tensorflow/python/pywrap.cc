// A stream and an exception cross between the two libraries, as they do between TensorFlow's.
#include <sstream>
#include <stdexcept>
#include <string>

#include "tensorflow/core/framework/kernels.h"

extern "C" double tf_add(double a, double b) { return add(a, b); }

extern "C" double tf_dot(const double* a, const double* b, int n) { return dot(a, b, n); }

extern "C" const char* tf_describe() {
  static std::string text;
  std::ostringstream out;
  try {
    dot(nullptr, nullptr, -1);
  } catch (const std::invalid_argument&) {
    describe(out);
  }
  text = out.str();
  return text.c_str();
}
