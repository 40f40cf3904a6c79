"""The Python side of Funnel."""
