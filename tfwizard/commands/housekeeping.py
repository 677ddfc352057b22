import click


@click.command()
def command() -> None:
    """Run only the sweep, notifications and retention, as docker-compose.yml does."""
    from tfwizard.launcher import startup

    startup.run_management_command("housekeeping")
