# Compiled for this machine and run, as protoc will be.
cc_binary(
    name = "tool",
    srcs = ["canary.cc"],
    copts = ["-DBUILD_TOOL"],
    linkopts = THREADS,
    tags = ["manual"],
    deps = STRICT,
)

genrule(
    name = "run_tool",
    outs = ["tool.txt"],
    cmd = "$(location :tool) >$@",
    tools = [":tool"],
)
