# BoringSSL, Brotli and upb are C, and make every warning an error: also one about an option.
cc_library(
    name = "strict",
    srcs = ["strict.c"],
    copts = ["-Werror"],
    linkstatic = 1,
)
