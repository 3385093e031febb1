"""Follows a page of the manual in the working directory: saves its files, runs its commands, compares what they print.

A block is a file if the text before it ends in "`NAME`:". In a console block, `...` stands for any text, and a command
has to fail exactly if the page shows an error for it. One that ends in "# needs a GPU" is skipped unless this
machine has an sm_90, which the pages build for.
"""

import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
END = "end of the command, with code "


def pattern_of(shown: str) -> str:
    lines = (
        ".*" if line == "...\n" else "[^\n]*".join(map(re.escape, line.split("..."))) for line in shown.splitlines(True)
    )
    return "".join(lines)


def run(shell: "subprocess.Popen[str]", command: str) -> tuple[int, str]:
    assert shell.stdin and shell.stdout
    shell.stdin.write(f"{{ {command}\n}} </dev/null 2>&1; echo {END}$?\n")
    shell.stdin.flush()
    printed = ""
    for line in shell.stdout:
        rest, ended, code = line.partition(END)
        printed += rest
        if ended:
            return int(code), printed
    sys.exit(f"the shell ended at: {command}")


def follow(page: str) -> None:
    commands = 0
    with subprocess.Popen(["bash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        has_gpu = '"sm_90"' in run(shell, "kiln devices --json")[1]
        for name, language, text in BLOCK.findall(page):
            if language != "console":
                if name:
                    Path(name).write_text(text, encoding="utf-8")
                continue
            for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = entry.partition("\n")
                if command.endswith("# needs a GPU") and not has_gpu:
                    print(f"$ {command}\nskipped: this machine has no sm_90 GPU", flush=True)
                    continue
                code, printed = run(shell, command)
                print(f"$ {command}\n{printed}", end="", flush=True)
                if (code != 0) != ("error:" in shown) or not re.fullmatch(pattern_of(shown), printed, re.DOTALL):
                    sys.exit(f"FAILED: that ended with {code}, and the page shows:\n{shown}")
                commands += 1
    if commands == 0:
        sys.exit("FAILED: the page has no commands")


if __name__ == "__main__":
    follow(Path(sys.argv[1]).read_text(encoding="utf-8"))
