"""The audit methods that ship with Sidelight, one folder each."""
