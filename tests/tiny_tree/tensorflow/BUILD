package(default_visibility = ["//visibility:public"])

[
    config_setting(name = name, values = {"define": name + "=true"})
    for name in (
        "with_xla_support", "no_gcp_support", "no_nccl_support", "framework_shared_object",
        "using_cuda",
    )
]

cc_binary(
    name = "libtensorflow_framework.so",
    linkopts = ["-Wl,-soname,libtensorflow_framework.so"],
    linkshared = 1,
    deps = ["//tensorflow/core:framework_internal_impl"],
)

cc_library(
    name = "framework",
    srcs = ["libtensorflow_framework.so"],
    deps = ["//tensorflow/core:framework_headers"],
)
