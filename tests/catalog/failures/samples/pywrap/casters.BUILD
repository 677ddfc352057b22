cc_library(
    name = "cast",
    srcs = ["pybind11_protobuf/cast.cc"],
    hdrs = ["cast.h"],
    includes = ["."],
    alwayslink = 1,
    visibility = ["//visibility:public"],
)
exports_files(["cast.h"])
