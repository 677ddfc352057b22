def _tf_wheel_impl(ctx):
    house = ctx.actions.declare_directory("wheel_house")
    files = [file.path for file in ctx.files.srcs]

    ctx.actions.run(
        arguments = [ctx.file.script.path, house.path, ctx.attr.project] + files,
        inputs = ctx.files.srcs + [ctx.file.script],
        outputs = [house],
        executable = ctx.executable.wheel_binary,
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([house]))]

tf_wheel = rule(
    _tf_wheel_impl,
    attrs = {
        "srcs": attr.label_list(allow_files = True),
        "project": attr.string(),
        "script": attr.label(allow_single_file = True),
        "wheel_binary": attr.label(
            default = "//tensorflow/tools/pip_package:build_pip_package_py",
            executable = True,
            cfg = "exec",
        ),
    },
)
