def _extract(ctx):
    if ctx.rule.files.srcs:
        ctx.actions.run(
            inputs = depset(
                direct = ctx.rule.files.srcs,
            ),
        )

def _generate(ctx):
    ctx.actions.run(
        inputs = depset(
            direct = ctx.files.srcs,
        ),

        use_default_shell_env = True,
    )
