"""Putting other layers in the place of a model's own."""

from collections.abc import Callable
from typing import Any

from torch import nn


def replace_layers(model: nn.Module, kind: type[nn.Module], replacement: Callable[[Any], nn.Module]) -> None:
    """Only layers of exactly that class, since a subclass may do more. `replacement` may give a layer back as it is."""
    # No list holds the layers themselves, so each one's weights are freed as soon as it is replaced.
    parents = [module for module in model.modules() if any(module.children())]
    for parent in parents:
        for name, child in list(parent.named_children()):
            if type(child) is kind:
                setattr(parent, name, replacement(child))
