"""Checks the conversion that is named."""

import runpy
import sys

FACTORS = {"inches": 12, "feet": 3, "minutes": 60, "hours": 24, "days": 7, "ounces": 16}
FACTORS |= {"months": 12, "pints": 8}

name = sys.argv[1]
assert runpy.run_path("units.py")[name](2) == 2 * FACTORS[name], f"{name} is wrong"
print("1 passed")
