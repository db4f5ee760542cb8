"""A report as one self-contained page.

Figures are plain SVG, since a script such as Plotly's would add 4.7 MB. The content security policy
forbids every network request. A cell of the difference heatmap opens the side that makes the move
more often. The limits:

- A page holds 2,000 runs or 5 MB of them, and 0.5 MB in a notebook. The sample takes the findings'
  examples, then a run for each heatmap cell (searching 2 million steps), then runs at random from
  each variant in turn.
- A strip shows 5,000 steps, and counts the rest. A call's text is cut to 400 characters, or fewer
  in runs of over 250 steps.
- The 24 largest variants get figures. The others are in the table and the runs.
- The 9 busiest states get a colour, from Paul Tol's muted scheme for colour-blind readers. The
  others are grey.
- A heatmap has 14 states, and a diagram or flow 10, with the rest as "(other states)". The
  amplification plot has 12.
- A Markdown comment has 60,000 characters and 4 Mermaid diagrams, and leaves later parts out. Its
  mentions, references and links are broken with a space of no width.
"""
