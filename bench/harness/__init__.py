"""The parts of the benchmark harness; run.py is its entry point."""
