"""Whole-store operations: opening and upgrading, verification, repair, compaction and backup."""
