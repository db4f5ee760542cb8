import os
import shlex
import time

import pytest

from markov_fast.agent import bash as shell_module
from markov_fast.agent.user_settings import UserSettings

KEY = "sk-secret-0123456789abcd"


@pytest.fixture(params=["plain", "sandboxed"])
def policy(request):
    if request.param == "sandboxed":
        request.getfixturevalue("sandbox")
    return {"sandbox": request.param == "sandboxed"}


def test_it_is_bash_with_no_input_and_any_bytes(make_shell, policy):
    result = make_shell(**policy).run(r"[[ -f calc.py ]] && cat && printf 'a\xff\0b' >&2; exit 3")
    assert result.observation == "[exit code 3]\na\ufffd\ufffdb"


def test_both_ends_of_long_output_are_kept(make_shell, policy):
    output = make_shell(**policy).run("seq 300000").output
    assert output.startswith("1\n2\n")
    assert output.endswith("299999\n300000\n")
    assert len(output) <= 9_000


@pytest.mark.parametrize(
    ("ending", "note"), [("sleep 60", "killed: timed out after 1 s"), ("", "")]
)
def test_children_end_with_the_command(make_shell, policy, project, ending, note):
    command = "(while :; do echo >> beat; sleep 0.01; done) & until [ -s beat ]; do :; done"
    result = make_shell(timeout=1, **policy).run(f"{command}; echo partial; {ending}")
    assert (result.output, result.note) == ("partial\n", note)
    time.sleep(0.1)
    beats = (project / "beat").stat().st_size
    time.sleep(0.1)
    assert (project / "beat").stat().st_size == beats


def test_endless_output_times_out(make_shell):
    assert "timed out" in make_shell(timeout=0.2).run("yes").note


@pytest.mark.parametrize("command", ["echo \0", "#" * 3_000_000], ids=["nul", "huge"])
def test_a_command_that_cannot_start_is_an_observation(make_shell, command):
    result = make_shell().run(command)
    assert not result.ran
    assert result.note.startswith("not run")


def test_keys_stay_out_of_the_environment(make_shell, policy):
    os.environ |= {"OPENAI_API_KEY": KEY, "HARMLESS": "yes"}
    UserSettings().save({"keys": {"ODD_NAME": KEY}})
    result = make_shell(**policy).run('echo "$OPENAI_API_KEY,$ODD_NAME,$HARMLESS"')
    assert result.output == ",,yes\n"


def test_a_key_that_is_read_anyway_is_masked(make_shell):
    UserSettings().save({"keys": {"OPENAI_API_KEY": KEY}})
    output = make_shell().run("cat ~/.markov/config.json").output
    assert "sk-…abcd" in output
    assert KEY not in output


@pytest.mark.usefixtures("sandbox")
class TestSandbox:
    def test_only_the_working_folder_is_written(self, make_shell, project, tmp_path):
        # A folder on the PATH is visible inside, as everything outside /tmp is.
        (outside := tmp_path / "tools").mkdir()
        os.environ["PATH"] += f"{os.pathsep}{outside}"
        shell = make_shell(sandbox=True)
        assert "Read-only" in shell.run(f"touch {shlex.quote(str(outside))}/file").output
        shell.run("touch inside ../beside")
        assert (project / "inside").exists()
        assert not (tmp_path / "beside").exists()

    def test_a_private_tmp_lasts_between_commands(self, make_shell):
        shell = make_shell(sandbox=True)
        shell.run("echo kept > $TMPDIR/note")
        assert shell.run("cat /tmp/note").output == "kept\n"

    def test_read_only(self, make_shell, project):
        result = make_shell(sandbox=True, write=False).run("cat calc.py; rm calc.py")
        assert "def add" in result.output
        assert (project / "calc.py").exists()

    @pytest.mark.parametrize("is_linked", [False, True])
    def test_settings_are_hidden_even_inside_the_working_folder(self, make_shell, home, is_linked):
        settings = UserSettings()
        if is_linked:
            settings.path.symlink_to(home / "dotfile.json")
        settings.save({"theme": "telltale"})
        shell = make_shell(home.parent, sandbox=True)
        shell.run("mv home moved")
        assert shell.run("grep -rs telltale .").output == ""
        assert make_shell(home.parent).run("grep -rs telltale .").output != ""

    def test_the_network_is_off_unless_asked_for(self, make_shell, server):
        knock = f": < /dev/tcp/127.0.0.1/{server.server_port}"
        assert make_shell(sandbox=True).run(knock).exit_code == 1
        assert make_shell(sandbox=True, network=True).run(knock).exit_code == 0


@pytest.mark.usefixtures("sandbox")
class TestGitInTheSandbox:
    COMMIT = (
        "echo two >> notes; git add . && git -c user.name=A -c user.email=a@b commit -qm Second"
    )

    @pytest.fixture(params=["subfolder", "worktree", "worktree's subfolder", "submodule"])
    def folder(self, request, repository, git, tmp_path):
        if request.param == "subfolder":
            return repository / "part"
        if request.param == "submodule":
            git(tmp_path, "init", "-q", "outer")
            local = ["-c", "protocol.file.allow=always"]
            git(tmp_path / "outer", *local, "submodule", "add", repository, "inner")
            return tmp_path / "outer" / "inner"
        git(repository, "worktree", "add", tmp_path / "tree")
        return tmp_path / ("tree" if request.param == "worktree" else "tree/part")

    def test_it_commits_and_writes_no_other_files(self, make_shell, folder, repository, git):
        shell = make_shell(folder, sandbox=True)
        assert shell.run(f"{self.COMMIT} && git status --short").observation == "[exit code 0]"
        assert git(folder, "log", "--format=%s") == "Second\nFirst\n"
        shell.run(f"touch ../beside {repository}/beside")
        assert not any((place / "beside").exists() for place in (folder.parent, repository))

    def test_read_only_stays_so(self, make_shell, folder):
        shell = make_shell(folder, sandbox=True, write=False)
        assert shell.run("git log --format=%s").output == "First\n"
        assert "Read-only" in shell.run("git branch new").output

    def test_worktrees_out_of_sight_are_not_pruned(self, make_shell, repository, git, tmp_path):
        git(repository, "worktree", "add", tmp_path / "tree")
        make_shell(repository / "part", sandbox=True).run("git worktree prune")
        assert git(tmp_path / "tree", "log", "--format=%s") == "First\n"

    def test_a_repository_that_disowns_the_folder_is_not_written(self, make_shell, repository):
        (repository / ".gitignore").write_text("ignored\n")
        for folder in (repository / "ignored", stranger := repository.with_name("stranger")):
            folder.mkdir()
        (stranger / ".git").write_text(f"gitdir: {repository}/.git\n")
        for folder in (repository / "ignored", stranger):
            assert "Read-only" in make_shell(folder, sandbox=True).run("git branch new").output


def test_without_bubblewrap_each_command_is_confirmed(make_shell, project, monkeypatch):
    monkeypatch.setattr(shell_module, "find_bubblewrap", lambda: None)
    shell = make_shell(sandbox=True, confirm=None, approve=lambda command: "yes" in command)
    assert shell.mode == "no sandbox: you confirm each command"
    assert [shell.run(f"touch {name}").ran for name in ("yes", "no")] == [True, False]
    assert [(project / name).exists() for name in ("yes", "no")] == [True, False]
    assert make_shell(sandbox=True, confirm=False).mode == "UNCONFINED"
