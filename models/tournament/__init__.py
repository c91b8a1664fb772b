"""Forecasters and policies compete on the firm's own history."""
