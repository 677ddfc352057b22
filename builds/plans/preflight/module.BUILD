cc_library(
    name = "python_headers",
    hdrs = glob(["python/**/*.h"]),
    includes = ["python"],
)

# Compiled for the target CPU, and then audited, installed and imported as the wheel will be.
cc_binary(
    name = "canary.so",
    srcs = ["canary.cc", "cpu.h", "module.cc"],
    linkopts = THREADS + ["-Wl,--version-script", "$(location exports.lds)"],
    linkshared = 1,
    deps = ["exports.lds", ":python_headers"],
)
