"""Settings under which Ray stays on this machine. They must be in force before it is imported."""

from pathlib import Path


def confined_environment(home: Path) -> dict[str, str]:
    """Variables for a process that starts Ray. `home` is an empty folder with a short path."""
    # Without this file Ray asks the clouds' metadata services where it is, even with usage
    # statistics off. It looks for accelerators only among the machine's devices, and asks a
    # metadata service about them only if it finds TPUs, which an empty list of chips rules out.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this is what binds Ray to 127.0.0.1 on any system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "TPU_VISIBLE_CHIPS": "",
        "CUDA_VISIBLE_DEVICES": "",
    }
