"""Every speed figure in one run: `python -m benchmarks.speed`, on an otherwise idle machine."""

import subprocess
import sys

PARTS = (
    ["paper_speed"],
    ["commands"],
    ["adsb", "race", "speed"],
    ["lora", "--only", "speed"],
    ["live"],
    ["logs"],
    ["large_inputs"],
)

if __name__ == "__main__":
    for module, *arguments in PARTS:
        subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *arguments], check=True)
