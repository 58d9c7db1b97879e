"""What this machine has: compilers, MPI, devices, packages and probes."""
