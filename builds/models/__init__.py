from builds.models.accounts import Role, Scope, SiteSettings, Token, User
from builds.models.builds import Attempt, Build, State
from builds.models.workers import Worker

__all__ = ["Attempt", "Build", "Role", "Scope", "SiteSettings", "State", "Token", "User", "Worker"]
