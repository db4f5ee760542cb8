use super::*;

const TRACEBACK: &str = "Traceback (most recent call last):\n  File \"/a/b.py\", line 3, in f\n";

#[test]
fn a_traceback_is_signed_by_its_exception() {
    for (end, signature) in [
        ("    go()\nshop.Unready: set SHOP_URL\nbye", "shop.Unready: set SHOP_URL"),
        ("    go()\nKeyboardInterrupt", "KeyboardInterrupt: go()"),
        ("    assert f(2) == g\n    ^^^^\nAssertionError\n", "AssertionError: assert f(N) == g"),
        ("ImportError: No module named 'h5py'", "ImportError: No module named 'h5py'"),
    ] {
        assert_eq!(of_program(&format!("{TRACEBACK}{end}")).unwrap(), signature);
    }
}

#[test]
fn the_most_specific_line_is_taken() {
    for (output, signature) in [
        ("Exit code 1\n[ci] ERROR task failed\na/b.go:7:2: undefined: x\nFAIL", "undefined: x"),
        ("a.c:1:1: warning: old\na.c:3:1: error: no ';'\nmake: *** [a] Error 1", "error: no ';'"),
        ("error[E0425]: no `x`\nerror: could not compile `a`", "error[E0425]: no `x`"),
        ("a.ts(3,1): error TS2304: Cannot find 'x'.", "error TS2304: Cannot find 'x'."),
        ("/a/b.js\n  3:1  error  'x' is unused  no-unused\n", "'x' is unused no-unused"),
        ("A.java:3: error: cannot find symbol\n x\n ^\n symbol: y", "cannot find symbol: y"),
        ("E   KeyError: 'id'\nFAILED a.py::test_b - KeyE...\n1 failed in 1s", "KeyError: 'id'"),
        ("E   assert 1 == 2\nFAILED a.py::test_b\n", "FAILED a.py::test_b - assert N == N"),
        ("Error: logged\n--- FAIL: TestA (0.01s)\nFAIL\tpkg\t0.1s", "FAIL: TestA (N)"),
        ("thread 'main' panicked at a.rs:1:2:\nno config\nnote: run", "panicked: no config"),
        ("npm error code 1\nnpm error Missing script: \"x\"", "npm error Missing script: \"x\""),
        ("a\nb\nls: cannot access 'c/d.md': gone\ne\nf", "ls: cannot access 'c/d.md': gone"),
        ("<tool_use_error>Unknown skill: plan</tool_use_error>", "Unknown skill: plan"),
        (r#"{"error": {"code": 7, "message": "No seat 12"}}"#, "No seat N"),
        ("go: updates needed:\n\tgo mod tidy", "go: updates needed: go mod tidy"),
        ("Exit code 143\nCommand timed out after 2m 0s\nKeyError: 1", "Command timed out"),
    ] {
        assert_eq!(of_program(output).as_deref(), Some(signature), "{output}");
    }
}

#[test]
fn one_error_has_one_signature_on_every_machine() {
    for output in [
        "<returncode>127</returncode>\n<output>\nbash: line 1: jq: command not found\n</output>",
        "/bin/sh: 1: jq: not found",
        "Exit code 127\n(eval):1: command not found: jq",
        "zsh: command not found: jq",
    ] {
        assert_eq!(of_program(output).unwrap(), "jq: command not found");
    }
    for python in ["/opt/env/bin/python3.11", "python"] {
        let output = format!("{python}: No module named yaml");
        assert_eq!(of_program(&output).unwrap(), "No module named yaml");
    }
}

#[test]
fn words_that_fit_any_failure_are_no_signature() {
    for output in [
        "",
        "Exit code 1",
        "<returncode>1</returncode>\n<output>\n</output>",
        "[lint] $ lint .\n[lint] ERROR task failed",
        "=== 2 failed, 10 passed in 0.12s ===",
        "make: *** [all] Error 1",
        "Traceback (most recent call last):",
        "one\ntwo\nthree\nfour\nTests failed!",
    ] {
        assert_eq!(of_program(output), None, "{output}");
    }
}

#[test]
fn a_tool_complains_before_it_quotes() {
    let quoting = "<tool_use_error>String not found.\nString: KeyError: x</tool_use_error>";
    assert_eq!(of_complaint(quoting).unwrap(), "String not found.");
    let linted = "The edit is broken. Try again.\n\nERRORS:\n- F821 undefined name 'x'\n";
    assert_eq!(of_complaint(linted).unwrap(), "The edit is broken: F821 undefined name 'x'");
}
