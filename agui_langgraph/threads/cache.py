"""What a worker keeps in memory of the threads that it served last."""

from collections import OrderedDict
from typing import Generic, TypeVar

T = TypeVar("T")

# About what an item costs however little it holds.
_OVERHEAD = 2_000


class Cache(Generic[T]):
    """Drops the items that were put longest ago when their sizes add up to more than `most_bytes`."""

    def __init__(self, most_bytes: int) -> None:
        self._room = self._most_bytes = most_bytes
        self._items: OrderedDict[str, tuple[T, int]] = OrderedDict()

    def get(self, key: str) -> T | None:
        return self._items[key][0] if key in self._items else None

    def put(self, key: str, item: T, size: int) -> None:
        self.drop(key)
        if 0 < size < self._most_bytes:
            self._items[key] = item, size + _OVERHEAD
            self._room -= size + _OVERHEAD
        while self._room < 0:
            self.drop(next(iter(self._items)))

    def drop(self, key: str) -> None:
        if key in self._items:
            self._room += self._items.pop(key)[1]
