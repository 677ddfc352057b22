#include <omp.h>

int openmp_threads() { return omp_get_max_threads(); }
