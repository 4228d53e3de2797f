"""A profile's life: its options become a recording, and that a result."""
