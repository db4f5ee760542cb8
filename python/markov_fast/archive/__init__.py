"""Reading runs and their events.

docs/tables.md has what most users need. These are the finer rules for tables.

A numeric `timestamp` has the unit that fits its size. If the first numbers are all dates from 2001
to 2096, units may differ between rows and files, and a later number that is not a date in any unit
is an error. Any other clock is ordered by its readings.

One id in several `key=value` folders:

- Its events continue if no `seq` repeats or, without `seq`, the times do not overlap. That is
  judged once for all runs, on up to 524,288 rows from the starts of 128 folders. If that leaves a
  doubt, a warning says so.
- Under a key that names a repeat, such as `seed`, `trial`, `attempt` or `epoch`, a pause of over
  ten minutes starts a new run. Under any other key and without `seq`, a warning says that runs were
  kept apart.
- Keys such as `part`, `shard`, `chunk`, `day` and `hour` never separate runs. One that names a
  setting, such as `chunk_size`, does.
- A runs table gives each such run its own row if it lies in the same folder, or has the folder's
  key as a column.

Where no cell of a text column has only one reading:

- A column of counts takes the reading that gives whole numbers. Others follow the file's other
  number columns. Failing that, `1.234` has decimals, and so has `1,234` between semicolons. Between
  other separators, `1,234` is an error.
- Dates with dots have the day first, and others the month. If the two readings order the rows
  differently, that is an error, unless there is a `seq`.

Flattened arguments may start with any spelling of `tool_input`, or the user's name for it, and are
kept as columns too. With an underscore for the dot, one key must be `command`, `cmd`, `commands`,
`file_path`, `path` or `pattern`.

Text that is read in pieces is read twice, first to settle how its columns are written. It is an
error if it changes in between.
"""

from markov_fast.archive.archive import Archive
from markov_fast.archive.chains import build_absorbing_chain_from_traces
from markov_fast.archive.loading import count, load

__all__ = ["Archive", "build_absorbing_chain_from_traces", "count", "load"]
