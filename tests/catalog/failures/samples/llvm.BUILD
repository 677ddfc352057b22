package(default_visibility = ["//visibility:public"], features = ["layering_check"])
cc_library(name = "demangle", hdrs = ["demangle.h"])
cc_library(name = "support", srcs = ["support.cc"], hdrs = ["support.h"], deps = [":demangle"])
cc_library(name = "option", srcs = ["option.cc"], deps = [":support"])
