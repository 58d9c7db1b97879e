"""Copy what an install plan lists into a prefix."""
