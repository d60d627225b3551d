"""Whether a reply gives the right answer. correctness.py chooses a reader by the kind of that answer."""
