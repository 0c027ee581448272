"""A fit's report.html and support.csv."""
