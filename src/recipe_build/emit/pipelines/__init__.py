"""`pipeline` and `job`, checked and written for GitLab CI and GitHub Actions."""
