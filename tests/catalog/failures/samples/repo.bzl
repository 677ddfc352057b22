def _tf_http_archive(ctx):
    ctx.download_and_extract(ctx.attr.urls, "", ctx.attr.sha256, "", "top")
    if ctx.attr.delete:
        fail("not in this test")
    ctx.file("BUILD", "filegroup(name = 'all_files')")

tf_http_archive = repository_rule(
    implementation = _tf_http_archive,
    attrs = {"urls": attr.string_list(), "sha256": attr.string(), "delete": attr.string_list()},
)
