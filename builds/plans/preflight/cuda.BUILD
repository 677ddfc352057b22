load("@local_config_cuda//cuda:build_defs.bzl", "cuda_default_copts")

cc_library(
    name = "kernel",
    srcs = ["kernel.cu.cc"],
    copts = cuda_default_copts(),
    linkstatic = 1,
    deps = ["@local_config_cuda//cuda:cuda_headers"],
)
