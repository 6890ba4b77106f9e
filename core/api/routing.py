"""Finding a request's route without trying every one before it."""

import re
from collections import defaultdict
from importlib import import_module
from typing import Any

from django.urls import ResolverMatch, URLResolver
from django.urls.resolvers import RoutePattern


class ApiResolver(URLResolver):
    """The `urlpatterns` of these modules, under one prefix. Each must begin with a fixed word, such as `users`.

    Django tries patterns one by one. This hands it only those that begin as the request's path does.
    """

    def __init__(self, prefix: str, *modules: str) -> None:
        patterns = [each for module in modules for each in import_module(module).urlpatterns]
        super().__init__(RoutePattern(prefix), patterns)
        groups: dict[str, list[Any]] = defaultdict(list)
        for each in patterns:
            word = str(each.pattern).partition("/")[0]
            if not re.fullmatch(r"[\w-]+", word):
                raise ValueError(f"The route {each.pattern} does not begin with a fixed word.")
            groups[word].append(each)
        self._prefix = prefix
        self._by_word = {word: URLResolver(self.pattern, group) for word, group in groups.items()}

    def resolve(self, path: str) -> ResolverMatch:
        narrowed = self._by_word.get(path.removeprefix(self._prefix).partition("/")[0])
        return narrowed.resolve(path) if narrowed else super().resolve(path)
