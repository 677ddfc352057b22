load(":wheel.bzl", "wheel")

genrule(
    name = "hook",
    srcs = ["//hooks:compile.sh"],
    outs = ["hook.done"],
    cmd = "bash $< && touch $@",
    tags = ["no-cache"],
)

CONTENTS = [
    "setup.py",
    ":hook",
    "//tensorflow/core/framework:libtensorflow_framework.so",
    "//tensorflow/python:_pywrap_tensorflow_internal.so",
    "//tensorflow/python:api.py",
    "//tensorflow/python:training.py",
]

sh_binary(
    name = "build_pip_package",
    srcs = ["build_pip_package.sh"],
    data = CONTENTS + ["pack.sh"],
)

wheel(
    name = "wheel",
    srcs = CONTENTS,
    script = "pack.sh",
)
