"""From a user's tables to a study file that runs as it stands."""

from audit.init.study import Initialised, init

__all__ = ["Initialised", "init"]
