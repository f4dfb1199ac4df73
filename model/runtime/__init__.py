"""Everything that scoring needs, without torch."""
