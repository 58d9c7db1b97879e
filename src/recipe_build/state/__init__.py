"""What a build folder holds. Only the standard library, so that an idle build starts quickly."""
