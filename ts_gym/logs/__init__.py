"""Agents judged on a log of past actions and rewards."""
