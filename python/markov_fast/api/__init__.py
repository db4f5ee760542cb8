"""The public functions and their results, which join `analysis` to `report`."""
