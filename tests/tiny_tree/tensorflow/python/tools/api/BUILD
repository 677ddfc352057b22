filegroup(name = "files", visibility = ["//visibility:public"])
