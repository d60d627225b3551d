"""The kinds of measure. A subclass of `Measure` is found by its `kind` once it has been imported."""
