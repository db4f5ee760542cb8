"""What to tell an agent, and whether that helped. What it takes to get a line:

- The workaround must recur. It worked in 3 sessions and 3 tasks (or all, if there are fewer), in a
  quarter of the sessions with the error, and in 40% of those that recovered. Only a session's first
  occurrence counts, and only with no edit before the workaround. For each finding, up to 100
  sessions per project are read, and 400 in all.
- A command is cut to what recurs: `bin/test`, without each task's file. Looking around is not a
  workaround, and nor is a script that the agent wrote.
- "Fails" is checked against every session. If under 80% of such calls fail, the line says "can
  fail" and "has worked". A path that was ever opened "may not exist".
- A line names its projects, unless it holds in all. An error that is not about something missing
  also counts as general if it comes from the agent's editor, or if its workaround succeeded in
  three projects and half of all.

A project is known by the last part of its path, so clones, worktrees and namesakes count as one.
Folders with fewer than three tasks or sessions are pooled.
"""
