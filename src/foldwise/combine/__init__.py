"""Blending, calibration, thresholds and conformal prediction."""
