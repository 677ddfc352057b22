load("@bazel_skylib//:origin.bzl", "SKYLIB")

package(default_visibility = ["//visibility:public"])

exports_files([
    "api.py",
    "training.py",
])

cc_binary(
    name = "_pywrap_tensorflow_internal.so",
    srcs = ["pywrap.cc"],
    copts = ["-DSKYLIB=" + SKYLIB] + select({
        "//third_party/mkl:build_with_mkl_lnx_openmp": ["-DINTEL_MKL"],
        "//conditions:default": [],
    }),
    linkopts = ["-Wl,-rpath,$$ORIGIN", "-Wl,--version-script", "$(location exports.lds)"],
    linkshared = 1,
    deps = [
        "exports.lds",
        "//tensorflow:framework",
        "//third_party/boringssl:crypto",
        "//third_party/icu:headers",
        "//third_party/python_runtime:headers",
    ] + select({
        "//third_party/mkl:build_with_mkl_lnx_openmp": ["//tensorflow/core/common_runtime:process_util"],
        "//conditions:default": [],
    }) + select({
        "//tensorflow:using_cuda": ["//tensorflow/core/kernels:add_op_gpu"],
        "//conditions:default": [],
    }),
)

# Habit (tf_gen_op_wrapper_py in tensorflow/tensorflow.bzl, in 1.15.5 and 2.14.1): a build tool links
# the framework, which is therefore compiled a second time, without the target's flags.
cc_binary(
    name = "gen_math_ops_py_wrappers_cc",
    srcs = ["python_op_gen_main.cc"],
    deps = ["//tensorflow/core:framework_headers", "//tensorflow/core:framework_internal_impl"],
)

genrule(
    name = "math_ops_pygenrule",
    outs = ["gen_math_ops.py"],
    cmd = "$(location :gen_math_ops_py_wrappers_cc) >$@",
    tools = [":gen_math_ops_py_wrappers_cc"],
)
