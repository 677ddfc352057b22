load("//tensorflow:tensorflow.bzl", "tf_copts", "tf_openmp_copts")
load("//third_party/mkl:build_defs.bzl", "if_mkl_ml")
cc_library(name = "iomp5", srcs = ["iomp5.cc"])
cc_library(
    name = "kernel",
    srcs = ["kernel.cc"],
    copts = tf_copts() + tf_openmp_copts(),
    deps = if_mkl_ml([":iomp5"]),
)
