package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "libtensorflow_framework.so",
    srcs = ["kernels.cc", "kernels.h"],
    linkopts = ["-Wl,-soname,libtensorflow_framework.so"],
    linkshared = 1,
    deps = ["@eigen_archive//:eigen"],
)

cc_library(
    name = "framework",
    srcs = ["libtensorflow_framework.so"],
    hdrs = ["kernels.h"],
)
