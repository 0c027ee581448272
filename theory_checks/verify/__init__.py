"""`python -m theory_checks.verify`: every claim of docs/theory.md, run on many cases."""
