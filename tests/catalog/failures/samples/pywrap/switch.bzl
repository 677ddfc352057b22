def _read(ctx):
    ctx.file("BUILD", "")
    ctx.file("is.bzl", "ON = %s" % bool(ctx.os.environ.get("USE_PYWRAP_RULES")))
switch = repository_rule(_read, environ = ["USE_PYWRAP_RULES"])
