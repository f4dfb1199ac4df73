"""From a checkpoint to a quantised, checked bundle."""
