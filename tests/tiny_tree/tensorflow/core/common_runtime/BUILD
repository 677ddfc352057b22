# Habit (tf_openmp_copts in tensorflow/tensorflow.bzl, and process_util.cc, in 2.14.1): with MKL,
# sources are compiled with -fopenmp and include <omp.h>.
cc_library(
    name = "process_util",
    srcs = ["process_util.cc"],
    copts = ["-fopenmp"],
    visibility = ["//visibility:public"],
    deps = ["//third_party/mkl:intel_binary_blob"],
)
