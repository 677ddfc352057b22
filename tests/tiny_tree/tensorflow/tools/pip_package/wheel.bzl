load("@wheel_name//:name.bzl", "WHEEL_NAME")

def _wheel(ctx):
    house = ctx.actions.declare_directory("wheel_house")
    ctx.actions.run(
        executable = "bash",
        arguments = [ctx.file.script.path, house.path, WHEEL_NAME] + [f.path for f in ctx.files.srcs],
        inputs = ctx.files.srcs + [ctx.file.script],
        outputs = [house],
        use_default_shell_env = True,
        # It calls Python by name, so its key would not tell one Python from another.
        execution_requirements = {"no-cache": "1"},
    )
    return [DefaultInfo(files = depset([house]))]

wheel = rule(
    _wheel,
    attrs = {"srcs": attr.label_list(allow_files = True), "script": attr.label(allow_single_file = True)},
)
