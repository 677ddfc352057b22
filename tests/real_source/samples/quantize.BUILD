cc_binary(
    name = "quantize",
    srcs = ["quantize.cc"],
    deps = ["//tensorflow/lite/kernels/internal:portable_tensor_utils"],
)
