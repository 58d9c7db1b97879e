"""What differs between the two builds, one kind of thing a file."""
