load("//third_party:repo.bzl", "skylib_files", "stand_in", "tf_http_archive", "wheel_name")
load("//third_party/gpus:cuda_configure.bzl", "cuda_configure")
load("//third_party/py:python_configure.bzl", "python_configure")

def tf_workspace():
    tf_http_archive(
        name = "eigen_archive",
        urls = ["vendored"],
        sha256 = "",
        strip_prefix = "",
        files = {"eigen_version.h": '#define EIGEN_VERSION "vendored"\n'},
        build_file_content = """cc_library(
            name = "eigen", hdrs = ["eigen_version.h"], includes = ["."],
            visibility = ["//visibility:public"])\n""",
    )
    tf_http_archive(
        name = "bazel_skylib",
        files = skylib_files("tensorflow"),
        urls = ["built-in"],
    )
    wheel_name(name = "wheel_name")
    python_configure(name = "local_config_python")
    cuda_configure(name = "local_config_cuda")

    # Bazel's own C++ rules load these, and would download them.
    stand_in(name = "rules_cc", file = "cc/defs.bzl", rules = [
        "cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite",
    ])
    stand_in(name = "rules_java", file = "java/defs.bzl", rules = [
        "java_binary", "java_import", "java_library", "java_runtime", "java_toolchain",
    ])
    stand_in(name = "rules_python", file = "python/defs.bzl", rules = [
        "py_binary", "py_library", "py_test",
    ])
