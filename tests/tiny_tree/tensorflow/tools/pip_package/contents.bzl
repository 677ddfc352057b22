def wheel_contents(name):
    native.genrule(
        name = "hook",
        srcs = ["//hooks:compile.sh"],
        outs = ["hook.done"],
        cmd = "bash $< && touch $@",
        tags = ["no-cache"],
    )
    native.filegroup(
        name = name,
        srcs = [
            "setup.py",
            ":hook",
            "//tensorflow:libtensorflow_framework.so",
            "//tensorflow/python:_pywrap_tensorflow_internal.so",
            "//tensorflow/python:api.py",
            "//tensorflow/python:gen_math_ops.py",
            "//tensorflow/python:training.py",
            "//tensorflow/python/tools/api:files",
        ] + select({
            "//third_party/mkl:build_with_mkl_lnx_openmp": ["//third_party/mkl:libiomp5.so"],
            "//conditions:default": [],
        }),
    )
