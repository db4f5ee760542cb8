r"""Taxonomies: what gives each tool call a behavioural state.

docs/taxonomies.md and docs/own-taxonomy.md have what most users need. These are the exact rules.
Taxonomy files may be UTF-8, UTF-16, UTF-32 or Windows-1252, with any line ending. A `Taxonomy`
cannot be changed, and can be pickled without its files.

Shell commands:

- Set-up and wrappers are skipped: `cd`, `export`, `A=1`, `timeout`, `sudo`, `uv run`, `rtk`, `bash
  -lc`, `wsl`.
- Filters after a pipe count for nothing, but `| xargs grep` and `| tee FILE` do what they say.
- Quoted text and here-documents are data, unless a shell runs them. An inline script is TEST, or
  EDIT if its text shows that it writes a file.
- Output sent to `/dev/null` or to a log file is not an edit.
- A command that is cut short, even inside a quote, is judged by what is there.
- A Codex `exec` script is EDIT if it calls `apply_patch`, and SEARCH if it calls the web tool.
  Patches and queries are data.
- Syntax is read as POSIX shell, also for PowerShell. Commands nested more than five deep, by
  `$(...)` or `sh -c`, are not read, nor is the text after such a `$(`.
- Housekeeping is the same whether a tool, a patch, a command or an inline script writes the file.
  SWE-agent's `edit` names no file, so it is always a change.

Tasks are judged by the words of their names, whichever runner they are given to:

- TEST: `test`, `test:ci`, `e2e`, `integration-tests`, `ci`.
- BUILD: `lint`, `typecheck`, `build`, `fmt:check`, `install-test-deps`.
- EDIT: `fmt`, `format`, `lint:fix`. OTHER: `deploy`, `publish`.
- `check`, and any other, is BUILD or TEST, as is usual for the runner.
- A script named after a task counts as that task: `bin/test`, `scripts/format.sh`.
- An unknown program is taken for a runner if it is given `test`, `lint`, `check`, `build` or `fmt`,
  as in `./dev check`.

Windows:

- The endings `.exe`, `.com`, `.cmd`, `.bat` and `.ps1` make no difference, nor does case in a name
  that has one. `& "C:\Program Files\nodejs\npm.cmd" test` is `npm test`, and `.\build.bat` is like
  `./build.sh`.
- `powershell` and `pwsh` (with `-Command`, `-c`, `-EncodedCommand` or `-File`) and `cmd /c` are the
  command or script inside, in which case is ignored.
- `$lines = Get-Content a.cs` is `Get-Content a.cs`.

A call's program and path:

- The program has no wrappers, folder or Windows ending. A file name, an id or free text is never
  part of it. `(rare)` pools those with at most one call in 65,536; `events()` still names each.
- Of several paths, the first counts, but for `cp` and `mv` the destination. A glob, a variable, and
  a call that runs or builds something have none.
- A search tool's input is `PATTERN PATH`. A relative folder with no slash is told from the pattern
  only if it has a usual name, such as `src`.
- A call is a search, and so may have the outcome `empty`, if its job is to find something: `grep`,
  `rg`, `find`, a listing piped through `grep`, a search tool, or any tool with `search`, `find`,
  `lookup` or `query` in its name.

Further values in `[programs]`:

- `setup` counts only if nothing else does. So does `cd`, and later paths start from its operand.
- `exec` is a wrapper after which what came before counts too, as in `find -exec`.
- `script` runs the file that follows. `powershell` and `cmd` take a command as those shells do.

Further keys of a program's table:

- `commands` also applies to an option's value. Of several `targets`, the strongest counts.
- `tasks`: `first` or `any`, for which operands are tasks. Their words are the `commands` of the
  entry `_words`.
- `housekeeping`: true if the change that it `does` needs no check.
- `minor`: true if it gives way to another part of the same state, as `git add` does to `git
  commit`.
- `bare`: the value with no operand. `stdin`: the value with a here-document and no operand.
- `cut`: the value when the input ends inside one of its quotes.
- `unknown`: for a wrapper, the value when what it runs is unknown.
- `valued`: options that take the next word as their value.
- `skip`: how many first operands to pass over, such as the pattern of `grep`. `unskips`: valued
  options that stand in for those, such as `grep -e`.
- `clusters`: true if `-ab` means `-a -b`.
- `any_case`: true if options, listed as `-name`, may be in any case, and one letter may follow `/`.
- `filter`: true if it counts for nothing after a pipe.
- `version`: options with which it only prints its version.
"""

from markov_fast.taxonomy._definition import Rule
from markov_fast.taxonomy._taxonomy import Explanation, Taxonomy
from markov_fast.taxonomy._taxonomy import TaxonomyLike as TaxonomyLike
from markov_fast.taxonomy._taxonomy import for_states as for_states
from markov_fast.taxonomy._taxonomy import resolve as resolve

__all__ = ["Explanation", "Rule", "Taxonomy"]
