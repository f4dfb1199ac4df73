"""From conversations files to a trained, calibrated checkpoint."""
