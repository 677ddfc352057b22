load("@bazel_tools//tools/build_defs/repo:git.bzl", clone = "git_repository")
clone(name = "cloned", remote = __workspace_dir__ + "/origin", branch = "main")
clone(name = "never_used", remote = "https://src.invalid/unused.git", branch = "main")
load("@cloned//:defs.bzl", CLONED = "VALUE")
