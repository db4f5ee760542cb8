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
"""
