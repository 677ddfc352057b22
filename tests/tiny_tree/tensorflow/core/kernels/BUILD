load("@local_config_cuda//cuda:build_defs.bzl", "cuda_default_copts")

cc_library(
    name = "add_op_gpu",
    srcs = ["add_op_gpu.cu.cc"],
    copts = cuda_default_copts(),
    visibility = ["//visibility:public"],
    deps = ["@local_config_cuda//cuda:cuda_headers", "@local_config_cuda//cuda:cudart_static"],
    alwayslink = 1,
)
