"""Every row of the published table, in its order."""

from benches import limits, workloads

WORKLOADS = [*workloads.WORKLOADS]
LIMITS = [*limits.LIMITS]
