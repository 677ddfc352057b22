load("//tensorflow/python/tools/api/generator2:generate_api.bzl", "generate_api")

generate_api(
    name = "files",
    src = "//tensorflow/python:api.py",
    visibility = ["//visibility:public"],
)
