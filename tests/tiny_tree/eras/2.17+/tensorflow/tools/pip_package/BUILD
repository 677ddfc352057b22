load("@wheel_name//:name.bzl", "WHEEL_NAME")
load("//tensorflow/tools/pip_package/utils:tf_wheel.bzl", "tf_wheel")
load(":contents.bzl", "wheel_contents")

wheel_contents(name = "contents")

py_binary(
    name = "build_pip_package_py",
    srcs = ["build_pip_package.py"],
    main = "build_pip_package.py",
)

tf_wheel(
    name = "wheel",
    srcs = [":contents"],
    project = WHEEL_NAME,
    script = "pack.sh",
)
