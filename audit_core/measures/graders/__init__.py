"""The graders of the checks. Each gives one reply a `Grade`, which grade.py defines."""
