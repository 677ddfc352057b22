# Habit (this file in 2.15 to 2.19): both actions have an empty environment, so the first line of
# the py_binary, "#!/usr/bin/env python3", finds a Python only in /bin or /usr/bin.
def _generate_api_impl(ctx):
    names = ctx.actions.declare_file("extracted_api.txt")
    ctx.actions.run(
        executable = ctx.executable._generator,
        inputs = [ctx.file.src],
        outputs = [names],
        arguments = ["extract", ctx.file.src.path, names.path],
    )
    module = ctx.actions.declare_file("api_names.py")
    ctx.actions.run(
        executable = ctx.executable._generator,
        inputs = [names],
        outputs = [module],
        arguments = ["generate", names.path, module.path],
    )
    return [DefaultInfo(files = depset([module]))]

generate_api = rule(
    _generate_api_impl,
    attrs = {
        "src": attr.label(allow_single_file = True),
        "_generator": attr.label(
            default = "//tensorflow/python/tools/api/generator2:main",
            executable = True,
            cfg = "exec",
        ),
    },
)
