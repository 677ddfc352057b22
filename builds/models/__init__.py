from builds.models.accounts import Role, Scope, SiteSettings, Token, User
from builds.models.builds import Attempt, Build, State
from builds.models.notices import Notice
from builds.models.workers import Worker

__all__ = ["Attempt", "Build", "Notice", "Role", "Scope", "SiteSettings", "State", "Token", "User", "Worker"]
