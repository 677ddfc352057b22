#include "third_party/eigen3/Eigen/Eigenvalues"
#include "third_party/eigen3/Eigen/SVD"
#include "third_party/eigen3/Eigen/Core"
void eigenvalues(Eigen::MatrixXcf& m) { Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcf> s(m); }
void rotate(Eigen::MatrixXcd& m) { m.applyOnTheRight(0, 1, Eigen::JacobiRotation<double>(1, 0)); }
