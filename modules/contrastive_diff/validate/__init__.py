"""Testing claims: one test, one correction, and one check of the judge's precision."""
