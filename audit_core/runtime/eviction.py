"""Which files to delete so that the rest fit on a disk."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

from cachetools import LRUCache

Item = TypeVar("Item", bound=Hashable)


def surplus(sizes: Mapping[Item, int], max_bytes: float) -> list[Item]:
    """The items to drop. `sizes` gives each one's bytes, with the least recently used first."""
    kept: LRUCache[Item, int] = LRUCache(maxsize=max(max_bytes, 0), getsizeof=lambda size: size)
    kept.update({item: size for item, size in sizes.items() if size <= max_bytes})
    return [item for item in sizes if item not in kept]
