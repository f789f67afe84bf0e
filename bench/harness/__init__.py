"""The parts of the benchmark harness; run.py is its entry point."""

import sys
from pathlib import Path

# The servers are started as the system tests start them.
sys.path += [str(Path(__file__).resolve().parents[2] / "tests" / folder) for folder in ("node", "systems")]
