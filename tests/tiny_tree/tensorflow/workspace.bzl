load("//third_party:repo.bzl", "stand_in", "tf_http_archive", "wheel_name")

def tf_workspace():
    tf_http_archive(
        name = "eigen_archive",
        urls = ["vendored"],
        sha256 = "",
        strip_prefix = "",
    )
    wheel_name(name = "wheel_name")

    # Bazel's own C++ rules load these, and would download them.
    stand_in(name = "rules_cc", file = "cc/defs.bzl", rules = [
        "cc_binary", "cc_library", "cc_toolchain", "cc_toolchain_suite",
    ])
    stand_in(name = "rules_java", file = "java/defs.bzl", rules = [
        "java_binary", "java_import", "java_library", "java_runtime", "java_toolchain",
    ])
    stand_in(name = "bazel_skylib", file = "bzl_library.bzl", rules = ["bzl_library"])
    stand_in(name = "rules_python", file = "python/defs.bzl", rules = [
        "py_binary", "py_library", "py_test",
    ])
