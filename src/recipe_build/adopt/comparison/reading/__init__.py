"""Each of the two builds, in the same terms."""
