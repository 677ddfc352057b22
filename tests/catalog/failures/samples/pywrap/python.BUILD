cc_binary(name = "libcommon.so", deps = ["@pybind11_protobuf//:cast"], linkshared = 1)
cc_binary(
    name = "session.so",
    srcs = ["session.cc", "libcommon.so", "@pybind11_protobuf//:cast.h"],
    copts = ["-Iexternal/pybind11_protobuf"],
    linkshared = 1,
)
