from markov_fast.agent import changes
from markov_fast.agent.changes import Snapshot


def test_only_what_changed_since_the_snapshot_is_listed(repository, git):
    (repository / ".gitignore").write_text("build/\n*.log\n")
    (repository / "test_calc.py").write_text("the user's own edit\n")
    (repository / "gone").write_text("a\nb\n")
    (repository / "logs").mkdir()
    (repository / "logs" / "old.log").touch()
    before = Snapshot(repository)
    (repository / "calc.py").write_text("def add(a, b):\n    return a + b\n")
    (repository / "test_calc.py").write_text("the user's own edit\n")
    (repository / "gone").unlink()
    (repository / "link").symlink_to("/etc/hostname")
    (repository / "build").mkdir()
    for name in ("build/out", "run.log", "logs/image"):
        (repository / name).write_bytes(b"\0")
    git(repository, "commit", "-am", "A commit hides nothing")
    found = before.changes()
    assert list(map(str, found)) == [
        "modified calc.py (+1 -1)",
        "deleted  gone (+0 -2)",
        "added    link (+1 -0)",
        "added    logs/image",
    ]
    assert found[0].hunks[-2:] == ["-    return a - b", "+    return a + b"]


def test_past_the_limits_no_change_is_made_up(project, monkeypatch):
    monkeypatch.setattr(changes, "_KEPT_BYTES", 0)
    before = Snapshot(project)
    (project / "calc.py").write_text("new")
    assert list(map(str, before.changes())) == ["modified calc.py"]
    monkeypatch.setattr(changes, "MOST_FILES", 1)
    before = Snapshot(project)
    assert (before.is_partial, before.changes()) == (True, [])
