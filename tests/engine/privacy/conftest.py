from tests.engine.turns.conftest import front, site

__all__ = ["front", "site"]
