"""Makes an override win over a dependency's own declaration of the same name.

Each load divides WORKSPACE into sections, and Bazel takes a repository from the first section that
declares it, whatever the later ones say. So redirect.py calls this at the end of every section.
"""

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")

_REPLACEABLE = ["http_archive", "new_http_archive", "git_repository", "new_git_repository"]
_KEPT = ["build_file", "build_file_content", "patches", "patch_args", "patch_cmds"]

def tfwizard_override(name, url, sha256, strip_prefix, last = False):
    settled = "tfwizard_override_" + name
    rule = native.existing_rule(name) or {}
    if native.existing_rule(settled) or not (rule or last):
        return
    native.bind(name = settled, actual = "//:WORKSPACE")
    if rule.get("sha256") == sha256:
        return
    if not http_archive or (rule and rule["kind"] not in _REPLACEABLE):
        fail("The override of %s cannot take effect: Bazel takes that name from %s." % (
            name,
            "an earlier %s rule, which only a patch can change" % rule["kind"] if rule else "no rule",
        ))
    kept = {key: rule[key] for key in _KEPT if rule.get(key)}
    http_archive(name = name, urls = [url], sha256 = sha256, strip_prefix = strip_prefix, **kept)
