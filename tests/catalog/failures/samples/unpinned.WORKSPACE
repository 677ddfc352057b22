load("@bazel_tools//tools/build_defs/repo:http.bzl", download = "http_archive")
download(
    name = "unpinned",
    urls = ["https://src.invalid/a.tar.gz", "file://" + __workspace_dir__ + "/a.tar.gz"],
)
load("@unpinned//:defs.bzl", UNPINNED = "VALUE")
