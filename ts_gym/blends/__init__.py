"""Weighted means of forecasts, whose weights are learned."""
