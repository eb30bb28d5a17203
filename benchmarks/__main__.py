"""`python -m benchmarks` times each reader, stage, query, route and exporter, at a usual size and at ten times that."""

import subprocess
import sys

# Each in its own process, so that one's memory does not count against the next.
for part in ("readers", "interfaces", "commands"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
