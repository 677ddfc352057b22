# Compiled for the target CPU and linked as an extension module is. It is never run.
cc_binary(
    name = "canary.so",
    srcs = ["canary.cc", "cpu.h"],
    linkopts = THREADS + EXPORTS,
    linkshared = 1,
    deps = ["exports.lds"],
)

# Compiled for this machine and run, as protoc will be.
cc_binary(
    name = "tool",
    srcs = ["canary.cc"],
    copts = ["-DBUILD_TOOL"],
    linkopts = THREADS,
    tags = ["manual"],
)

genrule(
    name = "run_tool",
    outs = ["tool.txt"],
    cmd = "$(location :tool) >$@",
    tools = [":tool"],
)
