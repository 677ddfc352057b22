load("@local_config_cuda//cuda:build_defs.bzl", "cuda_default_copts")

# Only its GPU code is read, so it is never loaded and needs no CUDA library.
cc_binary(
    name = "kernel.so",
    srcs = ["kernel.cu.cc", "toolkit.cu.h"],
    copts = cuda_default_copts(),
    linkshared = 1,
    deps = ["@local_config_cuda//cuda:cuda_headers"],
)

cc_library(
    name = "toolkit",
    srcs = ["toolkit.cc"],
    linkstatic = 1,
    deps = ["@local_config_cuda//cuda:cuda_headers"],
)
