"""Buildbot's master.cfg: its defaults, with SQLite, one worker, and a builder for each command."""

import json
from pathlib import Path

from buildbot.plugins import schedulers, steps, util, worker

options = json.loads(Path(__file__).with_name("options.json").read_text())
BuildmasterConfig = {
    "buildbotNetUsageData": None,
    "buildbotURL": f"http://127.0.0.1:{options['web']}/",
    "www": {"port": f"tcp:{options['web']}:interface=127.0.0.1", "plugins": {}},
    "protocols": {"pb": {"port": f"tcp:{options['workers']}:interface=127.0.0.1"}},
    "workers": [worker.Worker("bench", "bench")],
    "schedulers": [schedulers.ForceScheduler(name="force", builderNames=list(options["commands"]))],
    "builders": [
        util.BuilderConfig(
            name=name,
            workernames=["bench"],
            factory=util.BuildFactory(
                [steps.ShellCommand(command=["bash", "-c", command], logEnviron=False)]
            ),
        )
        for name, command in options["commands"].items()
    ],
}
