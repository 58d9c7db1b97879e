"""Build and test MPI and GPU libraries from one declared matrix."""

__version__ = "0.1.0"
