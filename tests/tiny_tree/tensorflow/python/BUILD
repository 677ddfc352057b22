package(default_visibility = ["//visibility:public"])

exports_files([
    "api.py",
    "training.py",
])

cc_binary(
    name = "_pywrap_tensorflow_internal.so",
    srcs = ["pywrap.cc"],
    linkopts = ["-Wl,-rpath,$$ORIGIN"],
    linkshared = 1,
    deps = ["//tensorflow/core/framework"],
)
