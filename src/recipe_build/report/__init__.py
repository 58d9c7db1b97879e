"""Results for people and machines: terminal, JSON, JUnit and HTML."""
