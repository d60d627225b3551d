"""The built-in checks, one in each file."""
