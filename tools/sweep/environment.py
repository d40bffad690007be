"""The environment that a sweep's programs see, which is part of each run's key."""

import os
from fnmatch import fnmatchcase

# These only name a shell, a terminal, a login or a Slurm job. Hiding them lets a sweep resume from another.
SHELL = (
    "_", "SHELL", "SHLVL", "PWD", "OLDPWD", "PS[0-9]", "PROMPT_COMMAND", "HISTFILE*", "HISTSIZE",
    "HISTCONTROL", "BASHPID", "ZSH_*", "STARSHIP_*",
)  # fmt: skip
TERMINAL = (
    "TERM", "TERM_*", "TERMCAP", "TERMINFO*", "TERMINATOR_*", "COLORTERM", "COLORFGBG", "COLUMNS", "LINES",
    "LS_COLORS", "TTY", "GPG_TTY", "TMUX*", "STY", "WINDOW", "WINDOWID", "WINDOWPATH", "ZELLIJ*",
    "ALACRITTY_*", "GNOME_TERMINAL_*", "ITERM_*", "KITTY_*", "KONSOLE_*", "LC_TERMINAL*", "VSCODE_*",
    "VTE_VERSION", "WEZTERM_*", "WT_SESSION", "WT_PROFILE_ID", "WSL_INTEROP", "XTERM_*", "INSIDE_EMACS",
)  # fmt: skip
LOGIN = (
    "SSH_*", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_SESSION_*", "XDG_RUNTIME_DIR", "XDG_SEAT*",
    "XDG_VTNR", "DBUS_SESSION_BUS_ADDRESS", "SESSION_MANAGER", "INVOCATION_ID", "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID", "MOTD_SHOWN", "HOST", "HOSTNAME", "TMPDIR",
)  # fmt: skip
SLURM = ("SLURM*", "SBATCH_*", "SALLOC_*", "SRUN_*", "SQUEUE_*", "SINFO_*", "SACCT_*", "PMI_*", "PMIX_*")

Environment = dict[str, str]


def is_hidden(name: str, value: str) -> bool:
    if name == "ENVIRONMENT":
        return value == "BATCH"  # sbatch sets that.
    return any(fnmatchcase(name, pattern) for pattern in (*SHELL, *TERMINAL, *LOGIN, *SLURM))


def visible_environment() -> Environment:
    return {name: value for name, value in os.environ.items() if not is_hidden(name, value)}
