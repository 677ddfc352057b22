py_binary(name = "main", srcs = ["main.py"], visibility = ["//visibility:public"])
