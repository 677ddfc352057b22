load(":contents.bzl", "wheel_contents")

wheel_contents(name = "contents")

sh_binary(
    name = "build_pip_package",
    srcs = ["build_pip_package.sh"],
    data = ["pack.sh", ":contents"],
)
