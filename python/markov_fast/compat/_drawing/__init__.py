"""The figures. Importing any of these modules loads matplotlib."""
