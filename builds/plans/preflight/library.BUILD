# Compiled for the target CPU and linked. It is never run.
cc_binary(
    name = "canary.so",
    srcs = ["canary.cc", "cpu.h"],
    linkshared = 1,
)
