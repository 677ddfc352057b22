#include "tensorflow/core/framework/kernels.h"

#include <stdexcept>

#include "eigen_version.h"

double add(double a, double b) {
  return a + b;
}

double dot(const double* a, const double* b, int length) {
  if (length < 0) throw std::invalid_argument("negative length");
  double sum = 0;
  for (int i = 0; i < length; ++i) sum += a[i] * b[i];
  return sum;
}

void describe(std::ostream& out) {
  out << "greeting=hello";
  out << " eigen=" << EIGEN_VERSION << " cxx=" << __cplusplus;
}
