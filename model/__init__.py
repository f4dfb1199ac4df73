"""What a score means, and how it is learned."""
