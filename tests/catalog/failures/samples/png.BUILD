cc_library(
    srcs = ["png.c"] + select({":windows": ["intel.c"], "//conditions:default": []}),
    copts = select({
        ":windows": ["-DSSE"],
        "//conditions:default": [],
    }),
)
