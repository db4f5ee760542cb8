"""Each workload done as fast as we could make other libraries do it.

Every peer goes from a path to a NumPy result, on all cores where it can.
"""
