"""The figures of a report, as SVG that needs no script and no style sheet."""
