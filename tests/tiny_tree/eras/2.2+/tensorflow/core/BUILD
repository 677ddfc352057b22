package(default_visibility = ["//visibility:public"])

alias(name = "framework_internal_impl", actual = "//tensorflow/core/framework:kernels")

alias(name = "framework_headers", actual = "//tensorflow/core/framework:headers")
