def _show(context):
    for name, value in context.os.environ.items():
        if name.startswith("TYPED"):
            context.file(name, value, legacy_utf8 = False)
    context.file("BUILD", "filegroup(name = 'nothing')")

show = repository_rule(_show)
