# TensorFlow builds its own OpenMP library for MKL, but takes the header from the compiler.
cc_library(
    name = "openmp",
    srcs = ["openmp.cc"],
    copts = ["-fopenmp"],
    linkstatic = 1,
)
