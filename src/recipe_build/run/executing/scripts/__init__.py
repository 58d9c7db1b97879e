"""Tests with `launch = false`, whose script starts the ranks.

The script runs on this machine. The `mpiexec` that it finds is `client.py`, which asks the runner
how to start each job. So that job is placed, watched and judged like the job of any other test.
"""
