#include <ostream>

double add(double a, double b);
// Throws std::invalid_argument for a negative length.
double dot(const double* a, const double* b, int length);
void describe(std::ostream& out);
