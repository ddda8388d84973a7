"""Seeded random tables, expressions and queries for differential.t."""
