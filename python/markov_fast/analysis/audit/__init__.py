"""Whether the experiment itself is sound.

Stray text:

A broken parser leaves text around a command. The last line often still exits with 0, so the audit
looks at the inputs, which needs details. It samples 64 runs of each variant, and then counts what
it found in every call.

Stray are a code fence, a tag such as `<command>`, a special token, a first line that is a sentence
or a lone word such as `bash`, and a label such as `Action:`, `$ ` or `undefined`. Not stray are a
comment or `#!` line, set-up such as `cd /repo &&`, `set -e`, `source …;` or `pwd;`, and a wrapper
such as `timeout 60`, `sudo` or `bash -c`.

Copies:

Two honest runs can make the same calls: two trials of tau-bench's airline runs agree in 11. So
copies must agree in calls, outputs, start time, tokens and cost, as far as known, and also have one
of:

- a start time, tokens or cost that no other run has, with the same run id or 4 distinct calls;
- 15 distinct calls, in a transcript that no variant has twice.

With `--by folder`, a session in two folders is read as one run of the first, and gets an entry.

Thresholds, of a variant's runs, and what `runs` counts:

- `empty_runs`: a tenth (at least two) fail without a call, or a quarter if some pass without one.
  Or half (at least three) make no call. Or no run of the archive, or of some format, has a call. A
  run that the infrastructure ended is not empty.
- `broken_calls`: a third of its shell commands (at least five). It counts the runs that have one.
- `infrastructure`: any such run counts as a failure, or a tenth ended so and have no verdict.
- `partial_figures`: a quarter of those with calls (at least three) lack the figure. It counts the
  runs that have it.
- `duplicate_runs` counts the copies that were read as runs, or those that were not;
  `unmatched_verdicts` the runs without a verdict; `unreadable_files` the files that gave nothing,
  or the runs that lost records; `unpriced_models` the runs with tokens.

A comparison is undermined by `duplicate_runs` or `split_variants` that join its two sides, and by
partial verdicts, scores or costs on either. Any other kind must touch 5% of either side's runs. For
`infrastructure`, it is enough that leaving those runs out changes the result on success.
"""
