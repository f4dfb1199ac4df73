"""Everything that runs in production."""
