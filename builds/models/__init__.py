from builds.models.builds import Attempt, Build, State
from builds.models.workers import Worker

__all__ = ["Attempt", "Build", "State", "Worker"]
