"""Tools and the calls to them, in the forms that providers, datasets and models write."""
