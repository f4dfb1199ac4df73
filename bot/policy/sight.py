"""Whose reports show an account."""

from collections.abc import Callable, Collection, Mapping

from chat_capsule.bot.records import Sight


def sight_of(
    routes: Mapping[str, str],
    own_routes: Collection[str],
    in_main: bool,
    is_private: Callable[[str], bool],
) -> Sight:
    """`routes` gives each routed account's supervisors' channel; `own_routes` are the reader's."""
    own = tuple(account for account, channel in routes.items() if channel in own_routes)
    if not in_main:
        return Sight(only=own)
    return Sight(hidden=tuple(each for each in routes if each not in own and is_private(each)))
