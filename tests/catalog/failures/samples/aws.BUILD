cc_library(
    srcs = select({
        ":linux_x86_64": glob(["aws-cpp-sdk-core/source/platform/linux-shared/*.cpp"]),
        "//conditions:default": [],
    }) + glob(["client.cpp"]),
    defines = select({":linux_x86_64": ["LINUX"], "//conditions:default": []}),
)
