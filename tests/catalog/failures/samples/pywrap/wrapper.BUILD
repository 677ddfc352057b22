load("@switch//:is.bzl", "ON")
NAME = "_pywrap_tensorflow_interpreter_wrapper"
cc_binary(name = NAME + ".so", srcs = ["module.cc"], linkshared = 1)
filegroup(name = NAME, srcs = [] if ON else [NAME + ".so"])
