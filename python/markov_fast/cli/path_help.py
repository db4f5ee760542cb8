"""What `--help` says of PATH, in every command that reads runs."""

PATH_HELP = (
    "PATH is a file, a folder, a pattern or a URL. NAME=PATH makes its runs the variant NAME. "
    "With no PATH, your coding agents' histories on this machine are read."
)
